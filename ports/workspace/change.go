package workspace

import "fmt"

// Status is what happened to a path.
type Status string

// A change of mode or type counts as Modified.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
)

// Change is one path that differs between two trees.
type Change struct {
	Path   string `json:"path"`
	Status Status `json:"status"`
	// Insertions and Deletions count lines. A binary file has none.
	Insertions int  `json:"insertions"`
	Deletions  int  `json:"deletions"`
	Binary     bool `json:"binary,omitempty"`
}

// Diff is the start of a unified diff.
type Diff struct {
	Text string `json:"text"`
	// Truncated means that more follows.
	Truncated bool `json:"truncated,omitempty"`
}

// Summary sums changes up in a line, such as "2 files changed, +10 -3".
func Summary(changes []Change) string {
	if len(changes) == 0 {
		return "no changes"
	}
	var insertions, deletions int
	for _, c := range changes {
		insertions += c.Insertions
		deletions += c.Deletions
	}
	files := "files"
	if len(changes) == 1 {
		files = "file"
	}
	return fmt.Sprintf("%d %s changed, +%d -%d", len(changes), files, insertions, deletions)
}
