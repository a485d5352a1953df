package main

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

const host = runtime.GOOS + "/" + runtime.GOARCH

// must runs a command and returns its output.
func must(t *testing.T, s shell, name string, args ...string) string {
	t.Helper()
	var log strings.Builder
	s.log = &log
	out, err := s.output(t.Context(), name, args...)
	if err != nil {
		t.Fatalf("%v\n%s%s", err, out, &log)
	}
	return strings.TrimSpace(out)
}

// committed makes a new repository of w's files, out of reach of the user's git
// settings, with an empty remote named origin whose path it returns.
func committed(t *testing.T, w *workspace) (origin string) {
	t.Helper()
	origin = t.TempDir()
	w.shell = w.with("GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	for _, args := range [][]string{
		{"init", "--bare", "--initial-branch=main", origin}, {"init", "--initial-branch=main"}, {"remote", "add", "origin", origin},
		{"config", "user.name", "Test"}, {"config", "user.email", "test@example.com"}, {"add", "."}, {"commit", "--message=Start"},
	} {
		must(t, w.shell, "git", args...)
	}
	return origin
}

// tiny is a committed workspace with one command, whose source is given.
func tiny(t *testing.T, command string) (w workspace, origin string) {
	t.Helper()
	w, _ = scratch(t, []string{"apps", "ports", "tools"}, files{
		".gitignore": "/bin/\n", "LICENSE": "Ours.\n", "apps/go.sum": "", "apps/cmd/llm-kit/main.go": command,
	})
	if err := w.tidy(t.Context()); err != nil {
		t.Fatal(err)
	}
	origin = committed(t, &w)
	return w, origin
}

const tinyCommand = "package main\nimport _ \"" + prefix + "ports\"\nfunc main() {}\n"

func TestReleaseRefusesBadArguments(t *testing.T) {
	for _, line := range []string{"", "1.2.3", "v1.2", "v2.0.0", "v1.02.3", "v1.2.3+x", "v1.2.3-01", "v1.2.3 more", "v1.2.3 -push", "v1.2.3 -platforms plan9/386"} {
		if _, err := parseRelease(strings.Fields(line)); !errors.Is(err, errUsage) {
			t.Errorf("%q: got %v, want the usage", line, err)
		}
	}
	if r, err := parseRelease([]string{"v1.0.0-rc.1"}); err != nil || len(r.platforms) != 6 || r.remote != "" {
		t.Errorf("got %+v, %v, want six platforms and no push", r, err)
	}
}

// findsNothing stands in for govulncheck, whose findings change with the day.
func findsNothing(context.Context, shell, ...string) error { return nil }

func state(t *testing.T, w workspace) string {
	t.Helper()
	return must(t, w.shell, "git", "show-ref", "--head") + must(t, w.shell, "git", "status", "--short", "--ignored")
}

func TestAFindingInAnyBuildStopsTheRelease(t *testing.T) {
	// Only a library links the first of these packages, and only the command for Windows the second.
	w, origin := tiny(t, tinyCommand)
	write(t, w, files{"ports/more/p.go": source("container/ring"), "apps/cmd/llm-kit/os_windows.go": "package main\nimport _ \"container/list\"\n"})
	must(t, w.shell, "git", "add", ".")
	must(t, w.shell, "git", "commit", "--message=Import more")
	before := state(t, w)
	for _, faulty := range []string{"container/ring", "container/list"} {
		finding := errors.New("a finding")
		scan := func(_ context.Context, s shell, patterns ...string) error {
			if strings.Contains(must(t, s, "go", append([]string{"list", "-deps"}, patterns...)...), faulty) {
				return finding
			}
			return nil
		}
		err := w.release(t.Context(), release{version: "v0.1.0", platforms: []string{"linux/amd64", "linux/arm64", "windows/amd64"}, remote: "origin"}, scan)
		if !errors.Is(err, finding) || !strings.Contains(err.Error(), "GOTOOLCHAIN") {
			t.Fatalf("%s: release() = %v, want the finding and a way out", faulty, err)
		}
		if after := state(t, w) + must(t, w.shell, "git", "ls-remote", origin); after != before {
			t.Errorf("%s: the repositories went from\n%s\nto\n%s", faulty, before, after)
		}
	}
}

func TestAFailedReleaseLeavesNothing(t *testing.T) {
	for want, spoil := range map[string][]string{
		"clean checkout": {"rm", "LICENSE"}, "already tagged": {"tag", "ports/v0.1.0"}, "detached": {"switch", "--detach"}, "go build": {"status"},
	} {
		w, _ := tiny(t, tinyCommand+"var _ = planted\n")
		must(t, w.shell, "git", spoil...)
		before := state(t, w)
		if err := w.release(t.Context(), release{version: "v0.1.0", platforms: []string{host}}, findsNothing); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("release() = %v, want %q", err, want)
		}
		if after := state(t, w); after != before {
			t.Errorf("%s: the repository went from\n%s\nto\n%s", want, before, after)
		}
	}
}

func TestReleaseTagsAndPushesNothingUnasked(t *testing.T) {
	w, origin := tiny(t, tinyCommand)
	if err := w.release(t.Context(), release{version: "v0.1.0", platforms: []string{"windows/amd64"}}, findsNothing); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"tag --points-at HEAD~": "apps/v0.1.0\nports/v0.1.0", "diff HEAD~2": "", "status --short": "", "ls-remote " + origin: "",
	} {
		if got := must(t, w.shell, "git", strings.Fields(args)...); got != want {
			t.Errorf("git %s = %q, want %q", args, got, want)
		}
	}
	archive, err := zip.OpenReader(filepath.Join(w.dir, "bin", "release", "v0.1.0", "llm-kit_v0.1.0_windows_amd64.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	if program, err := fs.ReadFile(archive, "llm-kit_v0.1.0_windows_amd64/llm-kit.exe"); !strings.HasPrefix(string(program), "MZ") {
		t.Errorf("the archive has no Windows program: %v", err)
	}
}

// TestRehearsal releases a copy of this checkout, and uses the result as a stranger would.
func TestRehearsal(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("it builds the commands twice, and unpacks them with tar")
	}
	const version = "v0.99.0"
	w := copyOfCheckout(t)
	origin := committed(t, &w)
	if err := w.release(t.Context(), release{version: version, platforms: []string{host}, remote: "origin"}, findsNothing); err != nil {
		t.Fatalf("%v\n%s", err, w.log)
	}
	want := identity{Mode: "package", Version: version[1:], Tag: "apps/" + version}
	stranger := strangerTo(t, w, origin)

	t.Run("archive", func(t *testing.T) {
		out, name := filepath.Join(w.dir, "bin", "release", version), "llm-kit_"+version+"_"+runtime.GOOS+"_"+runtime.GOARCH
		if got, want := read(t, out, "SHA256SUMS"), fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(read(t, out, name+".tar.gz"))), name); got != want {
			t.Errorf("SHA256SUMS = %q, want %q", got, want)
		}
		must(t, stranger, "tar", "-xzf", filepath.Join(out, name+".tar.gz"))
		dir := filepath.Join(stranger.dir, name)
		if read(t, dir, "LICENSE") != read(t, w.dir, "LICENSE") || !strings.Contains(read(t, dir, "THIRD_PARTY_LICENSES"), "==== github.com/spf13/cobra@") {
			t.Error("a licence is missing")
		}
		if info, err := buildinfo.ReadFile(filepath.Join(dir, "llm-kit")); err != nil || !slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
			t.Errorf("the command is not static: %v, %v", info, err)
		}
		want := want
		want.Commit = must(t, w.shell, "git", "rev-parse", want.Tag+"^{commit}")
		useCommands(t, dir, want)
	})
	t.Run("go install", func(t *testing.T) {
		dir := t.TempDir()
		must(t, stranger.with("GOBIN="+dir), "go", "install", "-ldflags=-s -w", prefix+"apps/cmd/...@latest")
		useCommands(t, dir, want)
	})
	t.Run("import", func(t *testing.T) {
		app := workspace{stranger}
		app.dir = t.TempDir()
		write(t, app, files{"go.mod": "module example.com/app\n", "main.go": outsideProgram})
		must(t, app.shell, "go", "get", prefix+"domain@"+version, prefix+"adapters/openai@"+version, ".")
		if got := must(t, app.shell, "go", "run", "."); got != "Hello from outside" {
			t.Errorf("the program printed %q", got)
		}
		for _, heavy := range []string{prefix + "apps", "go.uber.org/fx", "jackc/pgx", "modernc.org", "moby", "modelcontextprotocol"} {
			if goMod := read(t, app.dir, "go.mod"); strings.Contains(goMod, heavy) {
				t.Errorf("the program got %s:\n%s", heavy, goMod)
			}
		}
	})
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// copyOfCheckout takes the files as they are now, committed or not, and none of git's own.
func copyOfCheckout(t *testing.T) workspace {
	t.Helper()
	root, err := testenv.Root()
	if err != nil {
		t.Fatal(err)
	}
	log, all := new(strings.Builder), files{}
	for name := range strings.SplitSeq(must(t, shell{dir: root}, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00") {
		if info, err := os.Stat(filepath.Join(root, name)); err == nil && info.Mode().IsRegular() {
			all[name] = read(t, root, name)
		}
	}
	w := workspace{shell{dir: t.TempDir(), out: log, log: log}}
	write(t, w, all)
	return w
}

// strangerTo returns a shell whose go command finds our modules in origin alone.
// The usual module cache is its proxy for the rest, and is never written to.
func strangerTo(t *testing.T, w workspace, origin string) shell {
	t.Helper()
	home, repository := t.TempDir(), strings.TrimSuffix(prefix, "/")
	env, err := testenv.SuiteEnv(home)
	if err != nil {
		t.Fatal(err)
	}
	s := shell{dir: t.TempDir(), base: env}
	must(t, s, "git", "config", "--file", filepath.Join(home, ".gitconfig"), "url.file://"+origin+".insteadOf", "https://"+repository)
	return s.with("GOMODCACHE="+t.TempDir(), "GOPROXY=file://"+must(t, w.shell, "go", "env", "GOMODCACHE")+"/cache/download",
		"GOPRIVATE="+repository, "GOSUMDB=off", "GIT_ALLOW_PROTOCOL=file",
		// With the flags of a release, the build cache serves both.
		"CGO_ENABLED=0", "GOFLAGS=-trimpath -modcacherw")
}

type identity struct {
	Mode, Version, Tag, Commit string
	Modified                   bool
}

// useCommands runs the commands in dir in an empty project, with nothing else on the PATH.
func useCommands(t *testing.T, dir string, want identity) {
	t.Helper()
	user, command := shell{dir: t.TempDir(), base: testenv.Env(t, "PATH="+dir)}, filepath.Join(dir, "llm-kit")
	var got identity
	if err := json.Unmarshal([]byte(must(t, user, command, "version")), &got); err != nil || got != want {
		t.Errorf("version = %+v, %v, want %+v", got, err, want)
	}
	if got := must(t, user, command+"-server", "--version"); !strings.HasPrefix(got, "llm-kit-server "+want.Version+" (package mode") {
		t.Errorf("the server's version is %q", got)
	}
	must(t, user, command, "init", "--quickstart")
	var run struct{ Counts map[string]int }
	if err := json.Unmarshal([]byte(must(t, user, command, "jobs", "run", "quickstart/jobs.yaml")), &run); err != nil || run.Counts["accepted"] != 3 {
		t.Errorf("the quickstart gave %v, %v, want 3 accepted", run.Counts, err)
	}
}

const outsideProgram = `package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"` + prefix + `adapters/openai"
	"` + prefix + `domain/agent"
	"` + prefix + `ports/llm"
)

func main() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: ", ` + "`" + `{"choices":[{"delta":{"content":"Hello from outside"},"finish_reason":"stop"}]}` + "`" + `, "\n\ndata: [DONE]\n\n")
	}))
	a, err := agent.New(agent.Config{Model: openai.New(llm.Endpoint{Provider: llm.Provider{BaseURL: server.URL}, Model: "m"})})
	if err != nil {
		log.Fatal(err)
	}
	res, err := a.Query(context.Background(), "Hello")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Text)
}
`
