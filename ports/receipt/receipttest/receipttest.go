// Package receipttest is the conformance suite for [receipt.Tree].
package receipttest

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/receipt"
)

// Tree checks the promises of the port. Open returns the tree of a directory.
func Tree(t *testing.T, open func(t *testing.T, dir string) receipt.Tree) {
	top := t.TempDir()
	files := map[string]string{"a.txt": "a", "empty": "", ".hidden/b": "b", "sub/deep/große datei": strings.Repeat("0123456789", 50_000)}
	for name, content := range files {
		write(t, filepath.Join(top, "root", name), content)
	}
	write(t, filepath.Join(top, "outside"), "not ours")
	for link, target := range map[string]string{
		"root/to-file": "a.txt", "root/to-dir": "sub", "root/out": "..", "root/self": ".", "root/dangling": "none", "alias": "root",
	} {
		if err := os.Symlink(target, filepath.Join(top, link)); err != nil {
			t.Skipf("this system makes no symbolic links: %v", err)
		}
	}
	tree := open(t, filepath.Join(top, "alias"))

	t.Run("Scan", func(t *testing.T) { scan(t, tree, files) })
	t.Run("ScanOnly", func(t *testing.T) { scanOnly(t, tree) })
	t.Run("Rewrite", func(t *testing.T) { Rewrite(t, tree, "empty", ".hidden/b") })
	t.Run("Names", func(t *testing.T) { names(t, tree, top) })
}

func scan(t *testing.T, tree receipt.Tree, files map[string]string) {
	got, err := tree.Scan(t.Context(), nil)
	if err != nil || len(got) != len(files) {
		t.Fatalf("Scan() = %v, %v, want %d files", slices.Collect(maps.Keys(got)), err, len(files))
	}
	for name, content := range files {
		if s := got[name]; s.Size != int64(len(content)) || s.SHA256 != sha256.Sum256([]byte(content)) || s.Modified.IsZero() {
			t.Errorf("%s: got %+v", name, s)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := tree.Scan(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled Scan() returned %v", err)
	}
}

// Rewrite checks that a second scan sees a file change though its size and time do
// not, and still has one that was left alone.
func Rewrite(t *testing.T, tree receipt.Tree, kept, changed string) {
	before, err := tree.Scan(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	was, path := before[changed], filepath.Join(tree.Path(), changed)
	content := strings.Repeat("?", int(was.Size))
	write(t, path, content)
	if err := os.Chtimes(path, was.Modified, was.Modified); err != nil {
		t.Fatal(err)
	}
	after, err := tree.Scan(t.Context(), before)
	if err != nil || after[changed].SHA256 != sha256.Sum256([]byte(content)) || after[kept].SHA256 != before[kept].SHA256 {
		t.Errorf("the second scan gave %+v, %v", after, err)
	}
}

func scanOnly(t *testing.T, tree receipt.Tree) {
	got, err := tree.ScanOnly(t.Context(), []string{".hidden/b", "absent", "no/such/dir"})
	if err != nil || len(got) != 1 || got[".hidden/b"].SHA256 != sha256.Sum256([]byte("b")) {
		t.Errorf("ScanOnly() = %v, %v, want only .hidden/b", got, err)
	}
	for _, name := range []string{"sub", "to-file", "dangling", "out/outside", "../outside"} {
		if _, err := tree.ScanOnly(t.Context(), []string{name}); err == nil {
			t.Errorf("ScanOnly(%q) succeeded", name)
		}
	}
}

func names(t *testing.T, tree receipt.Tree, top string) {
	for name, want := range map[string]error{
		"a.txt": nil, "./sub/../a.txt": nil, filepath.Join(top, "alias", "a.txt"): nil, filepath.Join(top, "root", "a.txt"): nil,
		"absent": fs.ErrNotExist, "../outside": receipt.ErrOutside, filepath.Join(top, "outside"): receipt.ErrOutside,
		"to-file": receipt.ErrSymlink, "out/outside": receipt.ErrSymlink, filepath.Join(top, "root", "self", "a.txt"): receipt.ErrSymlink,
	} {
		if path, err := tree.File(name); !errors.Is(err, want) || err == nil && path != filepath.Join(tree.Path(), "a.txt") {
			t.Errorf("File(%q) = %q, %v, want the error %v", name, path, err, want)
		}
	}
	for name, want := range map[string]error{
		".": nil, "sub/deep": nil, "..": receipt.ErrOutside, "to-dir/deep": receipt.ErrSymlink, "absent": fs.ErrNotExist,
	} {
		if sub, err := tree.Sub(name); !errors.Is(err, want) || err == nil && sub.Path() != filepath.Join(tree.Path(), name) {
			t.Errorf("Sub(%q) = %v, %v, want the error %v", name, sub, err, want)
		}
	}
	if _, err := tree.File("sub"); err == nil {
		t.Error("File() took a directory")
	}
	if _, err := tree.Sub("a.txt"); err == nil {
		t.Error("Sub() took a file")
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}
