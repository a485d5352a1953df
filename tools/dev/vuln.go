package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
)

const govulncheck = "golang.org/x/vuln/cmd/govulncheck@v1.10.0"

// scanner runs govulncheck in s, and fails if that finds anything or cannot tell.
type scanner func(ctx context.Context, s shell, patterns ...string) error

// withScanner installs govulncheck for the length of use. Its database comes from the
// module that holds the reports, so it works wherever a module proxy does.
func (w workspace) withScanner(ctx context.Context, flags []string, use func(scanner) error) error {
	bin, err := os.MkdirTemp("", "llm-kit-vuln-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	outside := w.with("GOWORK=off", "GOBIN="+bin)
	text, err := outside.output(ctx, "go", "mod", "download", "-json", "golang.org/x/vulndb@latest")
	if err != nil {
		return fmt.Errorf("%w\n%s", err, text)
	}
	var db struct{ Version, Dir string }
	if err := json.Unmarshal([]byte(text), &db); err != nil {
		return err
	}
	fmt.Fprintln(w.log, "reports as of", db.Version)
	if err := outside.run(ctx, "go", "install", govulncheck); err != nil {
		return err
	}
	reports := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(db.Dir), "data", "osv")}
	return use(func(ctx context.Context, s shell, patterns ...string) error {
		return s.run(ctx, filepath.Join(bin, "govulncheck"), slices.Concat([]string{"-db", reports.String()}, flags, patterns)...)
	})
}

// vuln scans the released modules, and then the commands as they are built for each
// system, where other files and older dependencies may be linked than in the workspace.
func (w workspace) vuln(ctx context.Context, scan scanner, platforms []string) error {
	modules, err := w.released(ctx)
	if err != nil {
		return err
	}
	var patterns []string
	for _, m := range modules {
		patterns = append(patterns, filepath.Join(m.dir, "..."))
	}
	// It wants to start in a module, though it then sees the whole workspace.
	inModule := w.shell
	inModule.dir = filepath.Join(w.dir, "apps")
	if err := scan(ctx, inModule, patterns...); err != nil {
		return err
	}
	for _, platform := range slices.CompactFunc(slices.Clone(platforms), sameSystem) {
		fmt.Fprintln(w.log, "scanning the commands for", platform)
		if err := scan(ctx, w.commandsFor(platform), "./cmd/..."); err != nil {
			return err
		}
	}
	return nil
}

func sameSystem(a, b string) bool { return path.Dir(a) == path.Dir(b) }
