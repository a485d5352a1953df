package completion

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/receipt"
)

// Receipt is what a run did to its directory. It is zero in completion mode, and
// has only a Manifest if the directory could not be read afterwards.
type Receipt struct {
	// Files are those that are new, or whose content changed. Both lists are sorted.
	Files    []File    `json:"files,omitzero"`
	Deleted  []string  `json:"deleted_files,omitzero"`
	Manifest *Manifest `json:"manifest,omitempty"`
}

// File is a regular file as a run left it.
type File struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Manifest is what a receipt covers.
type Manifest struct {
	// Scope is "all", or "watch" for only the files in Watched.
	Scope   string   `json:"scope"`
	Watched []string `json:"watched_paths,omitempty"`
}

// workspace is a directory under watch. A nil one watches nothing.
type workspace struct {
	dir      receipt.Tree
	expect   []string
	manifest Manifest
	before   receipt.Snapshot
}

func newWorkspace(dir receipt.Tree, expect, watch []string) *workspace {
	w := &workspace{dir: dir, expect: expect, manifest: Manifest{Scope: "all"}}
	if len(watch) > 0 {
		w.manifest = Manifest{"watch", slices.Compact(slices.Sorted(slices.Values(slices.Concat(watch, expect))))}
	}
	return w
}

func (w *workspace) scan(ctx context.Context) (receipt.Snapshot, error) {
	if w.manifest.Watched != nil {
		return w.dir.ScanOnly(ctx, w.manifest.Watched)
	}
	return w.dir.Scan(ctx, w.before)
}

func (w *workspace) begin(ctx context.Context) (err error) {
	if w != nil {
		w.before, err = w.scan(ctx)
	}
	return err
}

// end returns the receipt, and a failure unless the run wrote each expected file.
func (w *workspace) end(ctx context.Context) (Receipt, *Failure) {
	if w == nil {
		return Receipt{}, nil
	}
	after, err := w.scan(ctx)
	if err != nil {
		return Receipt{Manifest: &w.manifest}, &Failure{Code: CodeScanFailed, Message: "working_dir cannot be read after the call: " + err.Error()}
	}
	r := Receipt{Files: []File{}, Deleted: []string{}, Manifest: &w.manifest}
	for path, now := range after {
		if was, existed := w.before[path]; !existed || was.SHA256 != now.SHA256 {
			r.Files = append(r.Files, File{path, now.Size, hex.EncodeToString(now.SHA256[:])})
		}
	}
	for path := range w.before {
		if _, remains := after[path]; !remains {
			r.Deleted = append(r.Deleted, path)
		}
	}
	slices.SortFunc(r.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(r.Deleted)
	return r, w.unmet(after)
}

// unmet goes by time as well as content, since a run may rightly write a file
// again just as it was.
func (w *workspace) unmet(after receipt.Snapshot) *Failure {
	var faults []string
	for _, path := range w.expect {
		was, existed := w.before[path]
		if now, exists := after[path]; !exists {
			faults = append(faults, path+" is not there as a regular file")
		} else if existed && was.SHA256 == now.SHA256 && was.Modified.Equal(now.Modified) {
			faults = append(faults, path+" is left from before the call")
		}
	}
	if faults == nil {
		return nil
	}
	return &Failure{Code: CodeFilesMissing, Message: "the run did not write every expected file: " + strings.Join(faults, "; ")}
}
