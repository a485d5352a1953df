package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// buildArchives puts an archive for each platform in out, and their checksums.
func (w workspace) buildArchives(ctx context.Context, r release, modFile, out string) error {
	stamp, err := w.output(ctx, "git", "log", "-1", "--format=%ct")
	seconds, badStamp := strconv.ParseInt(strings.TrimSpace(stamp), 10, 64)
	if err := errors.Join(err, badStamp, os.RemoveAll(out), os.MkdirAll(out, 0o750)); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, platform := range r.platforms {
		fmt.Fprintln(w.log, "building", platform)
		system, arch, _ := strings.Cut(platform, "/")
		name := strings.Join([]string{"llm-kit", r.version, system, arch}, "_")
		dir := filepath.Join(filepath.Dir(modFile), name)
		if err := w.commandsFor(platform).stage(ctx, r.version, modFile, dir); err != nil {
			return err
		}
		pack, extension := packTar, ".tar.gz"
		if system == "windows" {
			pack, extension = packZip, ".zip"
		}
		files, err := readStaged(dir, time.Unix(seconds, 0).UTC())
		if err != nil {
			return err
		}
		var archive bytes.Buffer
		if err := pack(&archive, files); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(out, name+extension), archive.Bytes(), 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive.Bytes()), name+extension)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o644)
}

// commandsFor returns the shell that builds the commands for a platform. Outside the
// workspace, the dependencies are those that go install picks.
func (w workspace) commandsFor(platform string) shell {
	system, arch, _ := strings.Cut(platform, "/")
	apps := w.with("GOWORK=off", "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	apps.dir = filepath.Join(w.dir, "apps")
	return apps
}

// stage fills dir with the commands, which s builds in apps, and the licences.
func (s shell) stage(ctx context.Context, version, modFile, dir string) error {
	link := "-ldflags=-s -w -X " + prefix + "apps/kit.releaseTag=apps/" + version
	// A binary believes its tag only if it also knows its commit, whatever GOFLAGS says.
	err := s.run(ctx, "go", "build", "-modfile="+modFile, "-trimpath", "-buildvcs=true", link, "-o", dir+string(filepath.Separator), "./cmd/...")
	if err != nil {
		return err
	}
	notices, err := s.notices(ctx, modFile)
	return errors.Join(err,
		copyFile(filepath.Join(dir, "LICENSE"), filepath.Join(s.dir, "..", "LICENSE")),
		os.WriteFile(filepath.Join(dir, "THIRD_PARTY_LICENSES"), notices, 0o600))
}

// notices returns the licences of all that is linked into the commands, most of
// which ask to be passed on with a binary.
func (s shell) notices(ctx context.Context, modFile string) ([]byte, error) {
	list, err := s.output(ctx, "go", "list", "-modfile="+modFile, "-deps", "-f",
		`{{with .Module}}{{.Path}}@{{.Version}} {{.Dir}}{{else}}Go {{.Root}}{{end}}`, "./cmd/...")
	if err != nil {
		return nil, err
	}
	isNotice := regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)
	var all bytes.Buffer
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(list))) {
		name, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(name, prefix) {
			continue
		}
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.IsDir() || !isNotice.MatchString(e.Name()) })
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s has no licence file in %s, so it cannot be passed on", name, dir)
		}
		for _, entry := range entries {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(&all, "==== %s: %s ====\n\n%s\n", name, entry.Name(), text)
		}
	}
	return all.Bytes(), nil
}

// staged is a file for an archive. Its header holds nothing of the machine that built it.
type staged struct {
	*tar.Header
	content []byte
}

func readStaged(dir string, at time.Time) (files []staged, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		header := &tar.Header{Name: filepath.Base(dir) + "/" + entry.Name(), Size: int64(len(content)), Mode: 0o644, ModTime: at}
		if strings.HasPrefix(entry.Name(), "llm-kit") {
			header.Mode = 0o755
		}
		files = append(files, staged{header, content})
	}
	return files, nil
}

func packTar(to io.Writer, files []staged) error {
	compressed := gzip.NewWriter(to)
	archive := tar.NewWriter(compressed)
	for _, file := range files {
		if err := archive.WriteHeader(file.Header); err != nil {
			return err
		}
		if _, err := archive.Write(file.content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func packZip(to io.Writer, files []staged) error {
	archive := zip.NewWriter(to)
	for _, file := range files {
		header := &zip.FileHeader{Name: file.Name, Method: zip.Deflate, Modified: file.ModTime}
		header.SetMode(file.FileInfo().Mode())
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(file.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
