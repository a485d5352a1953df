//go:build linux

package sandbox_test

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/sandbox/sandboxtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// exits requires a command to exit with a code, having printed a text.
func exits(r *sandboxtest.Rig, script string, code int, text string) {
	r.Helper()
	if got := r.Must(sh(script)); got.ExitCode != code || !strings.Contains(got.Stdout.Text, text) {
		r.Fatalf("%s: exit %d, want %d and %q\n%s\n%s", script, got.ExitCode, code, text, got.Stdout.Text, got.Stderr.Text)
	}
}

// goProxy returns a module proxy, as files, that has example.com/two.
func goProxy(t *testing.T) string {
	t.Helper()
	dir := directory(t, `mkdir -p example.com/two/@v; cd example.com/two/@v
		echo module example.com/two >v1.0.0.mod; echo '{"Version":"v1.0.0"}' >v1.0.0.info`)
	var archive bytes.Buffer
	z := zip.NewWriter(&archive)
	for name, content := range map[string]string{"go.mod": "module example.com/two\n", "two.go": "package two\nconst Two = 2\n"} {
		must(io.WriteString(must(z.Create("example.com/two@v1.0.0/"+name)), content))
	}
	must(0, z.Close())
	must(0, os.WriteFile(filepath.Join(dir, "example.com/two/@v/v1.0.0.zip"), archive.Bytes(), 0o644))
	return dir
}

func TestGoTest(t *testing.T) {
	spec := sandbox.Spec{Image: testenv.ToolchainsImage, State: t.TempDir(), Caches: map[string]string{"PROXY": goProxy(t)}, Dir: directory(t, `
		echo 'gitdir: /absent' >.git
		printf 'module m\ngo 1.22\nrequire example.com/two v1.0.0\n' >go.mod
		echo 'package main; import "example.com/two"; func main() {}; func four() int { return two.Two + 1 }' >m.go
		echo 'package main; import "testing"; func TestFour(t *testing.T) { if four() != 4 { t.Fatal("not four") } }' >m_test.go`)}

	// With the cache that a setup command filled.
	r, _ := open(t, spec)
	exits(r, "GOPROXY=file://$PROXY GOSUMDB=off go mod download example.com/two", 0, "")
	exits(r, "go test -vet=off ./...", 1, "not four")
	must(0, r.Close())

	// With that cache moved away, and mounted read-only.
	cache := filepath.Join(t.TempDir(), "mod")
	must(0, os.Rename(filepath.Join(spec.State, "home/go/pkg/mod"), cache))
	spec.Caches = map[string]string{"GOMODCACHE": cache}
	r, _ = open(t, spec)
	exits(r, "sed -i 's/+ 1/+ 2/' m.go; go build -o /tmp/m .; go test ./...", 0, "ok")
}

func TestNpmTest(t *testing.T) {
	spec := sandbox.Spec{Image: testenv.ToolchainsImage, State: t.TempDir(), Dir: directory(t, `
		mkdir package; echo '{"name":"two","version":"1.0.0"}' >package/package.json; echo 'module.exports = 2' >package/index.js
		tar -czf two.tgz package; rm -r package
		echo '{"scripts":{"test":"node --test"},"dependencies":{"two":"file:two.tgz"}}' >package.json
		echo 'require("assert").equal(require("two") + 1, 4, "not four")' >four.test.js`)}

	r, _ := open(t, spec)
	exits(r, "npm install --offline --no-audit", 0, "added 1 package")
	exits(r, "npm test", 1, "not four")
	must(0, r.Close())

	// Now only the read-only cache has the package.
	spec.Caches, spec.State = map[string]string{"npm_config_cache": filepath.Join(spec.State, "home/.npm")}, ""
	r, _ = open(t, spec)
	exits(r, "rm -r two.tgz node_modules; npm ci --offline --no-audit; sed -i 's/+ 1/+ 2/' four.test.js; npm test", 0, "pass 1")
}
