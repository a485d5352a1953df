// Package sandbox is the port through which the commands of an agent, and the
// checks on its work, are run.
package sandbox

import (
	"context"
	"errors"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/process"
)

var (
	// ErrNoEngine means that no container engine can be used. Running on the
	// host instead is the user's choice to make, so callers name that option.
	ErrNoEngine = errors.New("no usable container engine")
	// ErrNoImage means that the image is not on this machine. None is ever pulled.
	ErrNoImage = errors.New("the image is not on this machine")
	// ErrNotStarted means that the command was at fault and the sandbox is
	// sound: it is malformed, or its program or directory does not exist.
	ErrNotStarted = errors.New("the command could not start")
)

// Provider makes sandboxes. It is safe for concurrent use.
type Provider interface {
	// Pin returns the unchanging id of a local image, or [ErrNoEngine] or
	// [ErrNoImage]. Call it before any spend, and keep the id with the run. The
	// host, which has no images, returns "".
	Pin(ctx context.Context, image string) (id string, err error)
	// Open returns a sandbox that is ready for commands. It outlives ctx.
	Open(ctx context.Context, spec Spec) (Sandbox, error)
}

// Sandbox runs commands on one directory.
type Sandbox interface {
	// Run runs cmd and waits for it. Concurrent calls take turns. When Run
	// returns, for any reason, the command and all that it started are gone, and
	// the sandbox can run another.
	//
	// A non-zero exit and a timeout are results. The error is [ErrNotStarted],
	// a failure of the sandbox, or, beside the output so far, ctx's.
	Run(ctx context.Context, cmd Command) (Result, error)
	// Close ends any running command and frees the sandbox. It can be repeated.
	Close() error
}

// Spec describes a sandbox. The host uses Dir, State, Env and Caches, and
// enforces no limit but time and output.
type Spec struct {
	// Image is the id that Pin returned.
	Image string
	// Dir is the absolute directory that commands may change, such as a worktree.
	Dir string
	// Copy means that Dir holds only files that commands may see, as a worktree
	// does. Otherwise a container finds its environment files and keys empty.
	Copy bool
	// State is an absolute directory, outside Dir, for the sandbox's home and so
	// for the caches that commands fill. It is made if need be and outlives
	// Close: see workspace.Worktree.Scratch. Empty means a temporary one.
	State string
	// Env holds NAME=value entries for every command.
	Env []string
	// Caches maps a variable, such as GOMODCACHE, to an absolute directory on
	// the host. Commands find it, read-only, at the path in that variable.
	Caches map[string]string
	Limits Limits
}

// Limits bound all of a sandbox's processes together.
type Limits struct {
	MemoryMB int     // Zero means 2048.
	CPUs     float64 // Zero means 2.
	PIDs     int     // Processes and threads. Zero means 512.
}

// Defaults and bounds of a Command.
const (
	DefaultTimeout = 10 * time.Minute
	MaxCollected   = 1 << 20
)

// Command is a program to run. No shell reads its words.
type Command struct {
	// Argv[0] is a name on the sandbox's PATH, or a path from Dir.
	Argv []string
	// Dir is relative to Spec.Dir, with forward slashes. Empty means Spec.Dir itself.
	Dir string
	// Env holds NAME=value entries, which win over those of the Spec.
	Env   []string
	Stdin []byte
	// Timeout ends the command. Zero means [DefaultTimeout].
	Timeout time.Duration
	// MaxOutput is how many bytes to keep from the end of each stream. Zero means 1 MiB.
	MaxOutput int
	// Network lets this one command use the network.
	Network bool
	// Give maps a variable to the content of a file. The command finds the file
	// at the path in that variable. An interrupt's resolution goes in this way.
	Give map[string][]byte
	// Collect lists variables that each name a path where nothing is yet. What
	// the command writes there is in Result.Files. An interrupt request comes
	// out this way.
	Collect []string
}

// Result is how a command ended. In a container, a program that a signal ends,
// as the memory limit does, exits with 128 plus the signal's number.
type Result struct {
	process.Result
	// Files holds, by variable, the files of Command.Collect that were written.
	// After a timeout it is empty.
	Files map[string]File
}

// File is a file that a command left.
type File struct {
	Content []byte
	// Problem says why there is no content: it is not a regular file, or is
	// larger than [MaxCollected].
	Problem string
}
