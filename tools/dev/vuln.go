package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
)

const govulncheck = "golang.org/x/vuln/cmd/govulncheck@v1.10.0"

// vuln runs govulncheck on the released modules. Its database comes from the
// module that holds the reports, so it works wherever a module proxy does.
func (w workspace) vuln(ctx context.Context, flags []string) error {
	text, err := w.with("GOWORK=off").output(ctx, "go", "mod", "download", "-json", "golang.org/x/vulndb@latest")
	if err != nil {
		return fmt.Errorf("%w\n%s", err, text)
	}
	var db struct{ Version, Dir string }
	if err := json.Unmarshal([]byte(text), &db); err != nil {
		return err
	}
	fmt.Fprintln(w.log, "reports as of", db.Version)
	reports := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(db.Dir), "data", "osv")}
	// It wants to start in a module, though it then sees the whole workspace.
	args := append([]string{"run", govulncheck, "-C", "apps", "-db", reports.String()}, flags...)
	modules, err := w.released(ctx)
	if err != nil {
		return err
	}
	for _, m := range modules {
		args = append(args, filepath.Join(m.dir, "..."))
	}
	return w.run(ctx, "go", args...)
}
