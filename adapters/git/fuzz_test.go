package git_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// What git says of a file is read back rightly, whatever its name and content.
func FuzzAnyFileIsReported(f *testing.F) {
	f.Add("a\tb\n\"é\" ", "one\r\ntwo")
	f.Add(":(top)*", "\x00\xff")
	f.Add("caf\xe9", "")
	f.Fuzz(func(t *testing.T, name, content string) {
		if strings.ContainsAny(name, `/\~`) || strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".log") {
			t.Skip("git may refuse or ignore that name")
		}
		r := newRig(t)
		w := r.worktree("mkdir new")
		path := "new/" + name
		if os.WriteFile(filepath.Join(w.Dir, path), []byte(content), 0o600) != nil {
			t.Skip("the file system does not allow that name")
		}
		want := workspace.Change{Path: path, Status: workspace.Added, Binary: strings.Contains(content[:min(len(content), 8000)], "\x00")}
		if !want.Binary {
			want.Insertions = len(slices.Collect(strings.Lines(content)))
		}
		tree := r.snapshot(w)
		if got := must(r.Changes(t.Context(), r.base, tree)); !slices.Equal(got, []workspace.Change{want}) {
			t.Errorf("changes = %#v, want %#v", got, want)
		}
		r.equal("whether it is listed", slices.Contains(must(r.Paths(t.Context(), tree)), path), true)
		r.equal("its content", string(must(r.ReadFile(t.Context(), tree, path))), content)
	})
}
