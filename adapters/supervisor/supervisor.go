// Package supervisor gives a command to a detached process, its supervisor, so
// that the program that started it, its manager, may exit or crash.
//
// All that is known of a command is in its run directory. Any process with its
// [Handle] can inspect it, cancel it, or adopt it if the supervisor has died.
// Nothing here ever runs a command twice.
//
// This controls the life of processes. It is not a sandbox.
package supervisor

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// schema is the version of every record.
const schema = 1

// NoLease as a [Spec.LeasePath] lets a command run beside any other.
const NoLease = "none"

// Spec is a command to supervise. All but Env is saved in RunDir.
type Spec struct {
	// RunDir is an absolute path that does not exist yet. Required.
	RunDir string `json:"run_dir"`
	// Argv is the command. No shell reads it. Required.
	Argv []string `json:"argv"`
	// Dir is the absolute path of its working directory. Required.
	Dir string `json:"cwd"`
	// LeasePath is the absolute path of a file shared by commands that must not
	// overlap, or [NoLease]. Required.
	LeasePath string `json:"lease_path"`
	// Env holds NAME=value entries to add to the manager's environment.
	Env []string `json:"-"`
	// Timeout ends the command. Zero sets no limit.
	Timeout time.Duration `json:"timeout_ns"`
	// Grace is the time between SIGTERM and SIGKILL. Zero means 2 seconds.
	Grace time.Duration `json:"grace_ns"`
	// CancelArgv, if any, runs after a command was cut short and all its
	// processes are gone. It must be safe to repeat.
	CancelArgv []string `json:"cancel_argv"`
	// CancelTimeout ends CancelArgv. Zero means 30 seconds.
	CancelTimeout time.Duration `json:"cancel_timeout_ns"`
}

func (s Spec) check() error {
	// JSON would silently alter what is not UTF-8.
	unfit := func(word string) bool { return !utf8.ValidString(word) || strings.Contains(word, "\x00") }
	nameless := func(entry string) bool { return strings.Index(entry, "=") < 1 }
	switch {
	case len(s.Argv) == 0 || s.Argv[0] == "":
		return errors.New("the command names no program")
	case len(s.CancelArgv) > 0 && s.CancelArgv[0] == "":
		return errors.New("the cancel command names no program")
	case !filepath.IsAbs(s.RunDir):
		return fmt.Errorf("the run directory %q is not an absolute path", s.RunDir)
	case !filepath.IsAbs(s.Dir):
		return fmt.Errorf("the working directory %q is not an absolute path", s.Dir)
	case !filepath.IsAbs(s.LeasePath) && s.LeasePath != NoLease:
		return fmt.Errorf("the lease %q is neither an absolute path nor %q", s.LeasePath, NoLease)
	case s.Timeout < 0 || s.Grace < 0 || s.CancelTimeout < 0:
		return errors.New("a time limit is negative")
	case slices.ContainsFunc(s.Env, nameless):
		return errors.New("each variable must be given as NAME=value")
	case slices.ContainsFunc(slices.Concat(s.Argv, s.CancelArgv, s.Env, []string{s.RunDir, s.Dir, s.LeasePath}), unfit):
		return errors.New("arguments, variables and paths must be UTF-8 without NUL")
	}
	return nil
}

// Handle names a supervised command. Save it as JSON.
type Handle struct {
	Schema int    `json:"schema"`
	RunDir string `json:"run_dir"`
	// Nonce tells this command from another that later has the same directory.
	Nonce string `json:"nonce"`
}

// State is how a supervised command stands.
type State string

// The states.
const (
	Running    State = "running"
	Cancelling State = "cancelling"
	Finished   State = "finished" // It exited by itself, with any code.
	Cancelled  State = "cancelled"
	Timeout    State = "timeout"
	Refused    State = "refused" // It never started.
	// Indeterminate means that the supervisor died, that processes survive or
	// that the cancel command failed. The lease is kept until an adopt succeeds.
	Indeterminate State = "indeterminate"
)

// settled reports whether all is over and known.
func (s State) settled() bool { return s == Finished || s == Cancelled || s == Timeout || s == Refused }

// Status is what is known of a supervised command.
type Status struct {
	Schema int    `json:"schema"`
	Handle Handle `json:"handle"`
	State  State  `json:"state"`
	// Alive is false only once it is safe to try the command again.
	Alive bool `json:"alive"`
	// ExitCode is -1 if a signal ended the command, and nil if no end was seen.
	ExitCode *int   `json:"returncode"`
	Detail   string `json:"detail"`
	// Survivors are the command's live processes, when the state is [Indeterminate].
	Survivors []Process `json:"survivors"`
	// Supervisor and Child are nil until they have started.
	Supervisor *Process `json:"supervisor"`
	Child      *Process `json:"child"`
	StdoutPath string   `json:"stdout_path"`
	StderrPath string   `json:"stderr_path"`
	// Result is nil until an end is recorded.
	Result *Result `json:"result"`
}

// Result is the recorded end of a command.
type Result struct {
	State    State     `json:"state"`
	ExitCode *int      `json:"returncode"`
	Detail   string    `json:"detail"`
	EndedAt  time.Time `json:"ended_at"`
	// Cancel is nil unless the cancel command ran.
	Cancel *CancelResult `json:"cancel"`
}

// CancelResult is how the cancel command ended, with the last 64 KiB of each stream.
type CancelResult struct {
	ExitCode int    `json:"returncode"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
}

// Process identifies a process. Its id alone would not, as ids are reused.
type Process struct {
	PID int `json:"pid"`
	// Start is when it started, in a unit of the system's own.
	Start int64 `json:"start"`
}
