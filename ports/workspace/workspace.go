// Package workspace is the port through which work is kept apart from the
// user's checkout: in a worktree while it goes on, and on a branch afterwards.
//
// Commits and trees are named by their full ids. Paths inside a repository are
// relative to its root, with forward slashes.
package workspace

import (
	"context"
	"errors"
	"time"
)

var (
	// ErrNoRepository means that a directory is not inside a git checkout.
	ErrNoRepository = errors.New("not inside a git repository")
	// ErrBranchTaken means that a branch already holds something else.
	ErrBranchTaken = errors.New("the branch already holds other work")
	// ErrUnsaved means that a worktree holds work that no branch does.
	ErrUnsaved = errors.New("it holds work that no branch holds")
)

// Opener finds repositories.
type Opener interface {
	// Open returns the repository whose checkout holds dir, or [ErrNoRepository].
	// Give it the user's directory, never one that an agent has worked in.
	Open(ctx context.Context, dir string) (Repository, error)
}

// Repository is the user's repository. It is safe for concurrent use, by
// several processes too, as long as each worktree has one user at a time.
//
// No method changes the user's files, index or HEAD, merges or pushes. None
// runs a hook, a filter or any other program that a configuration names.
type Repository interface {
	Checkout
	Trees
	Worktrees
	Branches
}

// Checkout tells about the user's own working copy.
type Checkout interface {
	// Root is its absolute path.
	Root() string
	// Subdir is where the directory given to Open lies in it: "." at the root.
	Subdir() string
	// Resolve returns the commit that a revision such as HEAD names.
	Resolve(ctx context.Context, revision string) (commit string, err error)
	// Dirty lists the paths that are changed, staged or untracked.
	Dirty(ctx context.Context) ([]string, error)
}

// Trees reads stored trees. A commit may stand for its tree.
type Trees interface {
	// Paths lists a tree's files and symbolic links, sorted. See [RefuseSecrets].
	Paths(ctx context.Context, tree string) ([]string, error)
	// ReadFile returns a file of up to 16 MiB, or fs.ErrNotExist. For a
	// symbolic link it returns the target's name.
	ReadFile(ctx context.Context, tree, path string) ([]byte, error)
	// Changes lists what differs, by path. A rename is a deletion and an addition.
	Changes(ctx context.Context, from, to string) ([]Change, error)
	// Diff returns the first limit bytes of a unified diff. Zero means 1 MiB.
	Diff(ctx context.Context, from, to string, limit int) (Diff, error)
}

// Worktrees makes and removes the places where agents work.
type Worktrees interface {
	// Add checks out w.Base, detached, at w.Dir, which must be new or empty.
	// Repeating it keeps a finished worktree as it is, work included, and
	// completes one that a crash left half made.
	Add(ctx context.Context, w Worktree) error
	// Apart calls work while git in w sees a repository of its own, with the
	// base's history. A coding CLI that finds the user's repository writes in it,
	// and lets its commands do so. Of what git does meanwhile, only files stay.
	Apart(ctx context.Context, w Worktree, work func()) error
	// Snapshot stores the files now in w, byte for byte, and returns their tree.
	// Whatever an agent staged or committed there makes no difference.
	Snapshot(ctx context.Context, w Worktree) (tree string, err error)
	// Omitted lists what is in w and yet left out of a snapshot: ignored files,
	// the .git of nested repositories, and the contents of submodules. A name
	// that ends in a slash stands for a whole directory.
	Omitted(ctx context.Context, w Worktree) ([]string, error)
	// Restore makes w's files those of tree. What is omitted stays.
	Restore(ctx context.Context, w Worktree, tree string) error
	// Remove deletes w and its scratch directory. It returns [ErrUnsaved], with
	// the reason, if that would lose changes, commits or omitted files. Removing
	// a worktree that is gone succeeds.
	Remove(ctx context.Context, w Worktree, how Removal) error
}

// Branches keeps finished work.
type Branches interface {
	// Reserve makes a branch at base, for a later Commit. It can be repeated.
	Reserve(ctx context.Context, branch, base string) error
	// Commit makes c the one commit of a new branch and returns its id. If the
	// branch already holds that tree on that base, as after a crash, it returns
	// that commit. It moves no branch but a reserved one: see [ErrBranchTaken].
	Commit(ctx context.Context, c Commit) (commit string, err error)
	// Conflicts returns the pairs of branches that would not merge cleanly, in
	// the order given. A branch that does not exist is an error.
	Conflicts(ctx context.Context, branches []string) ([]Conflict, error)
}

// Worktree names a worktree. It holds no resource, so it can be journalled.
type Worktree struct {
	Dir  string `json:"dir"`  // Absolute.
	Base string `json:"base"` // The commit that it starts from.
}

// Scratch is a directory beside the worktree that is removed with it: the
// place for a sandbox's state.
func (w Worktree) Scratch() string { return w.Dir + ".scratch" }

// Removal says what Remove may discard. The zero value discards nothing.
type Removal struct {
	// Disposable lists omitted paths that are not work, such as those that
	// Omitted returned once dependencies were installed.
	Disposable []string
	// Force discards everything.
	Force bool
	// DryRun removes nothing, and returns any refusal all the same.
	DryRun bool
}

// Commit is a tree to keep.
type Commit struct {
	Branch  string // Such as "llm-kit/run/job".
	Base    string // The parent.
	Tree    string
	Message string
	// Time dates the commit, and so makes its id repeatable. Zero means now.
	Time time.Time
	// Reserved lets the branch exist, if it is still at Base and is checked out nowhere.
	Reserved bool
}

// Conflict is two branches that change the same places.
type Conflict struct {
	A     string   `json:"a"`
	B     string   `json:"b"`
	Paths []string `json:"paths"`
}
