// Package process is the port through which other programs are run.
package process

import (
	"context"
	"io"
	"time"
)

// Launcher runs programs. It is safe for concurrent use.
type Launcher interface {
	// Run starts cmd and waits for it. When Run returns, for any reason, the
	// program and all that it started are gone.
	//
	// A non-zero exit and a timeout are results, not errors. The error is that
	// the program could not start; or, beside the output so far, it is ctx's, or
	// that of a failing Stdin or Stdout, which ends the program too. A program
	// need not read its input.
	Run(ctx context.Context, cmd Command) (Result, error)
}

// Command is a program to run. No shell reads it.
type Command struct {
	// Argv[0] is a name to find on the PATH in Env, or a path, which if
	// relative starts from Dir.
	Argv []string
	Dir  string
	// Env is the program's whole environment. Nothing is inherited. A launcher
	// may add a variable named LLM_KIT_TREE_*, to know the program's descendants by.
	Env []string
	// Stdin is closed at its end. Nil is empty. Run does not wait for a Read
	// that blocks.
	Stdin io.Reader
	// Stdout, if set, receives standard output as it comes, in place of Result.Stdout.
	// Run waits for a slow Write, but not past a timeout or the end of ctx.
	Stdout io.Writer
	// Timeout ends the program. Zero leaves that to the context.
	Timeout time.Duration
	// MaxOutput is how many bytes to keep from the end of each stream. Zero means 1 MiB.
	MaxOutput int
}

// Result is how a program ended.
type Result struct {
	// ExitCode is -1 if a signal ended the program, or if Run had to.
	ExitCode int
	TimedOut bool
	Stdout   Output
	Stderr   Output
	Wall     time.Duration
}

// Output is the end of what a program wrote to one stream.
type Output struct {
	Text string
	// Truncated means that earlier bytes were dropped.
	Truncated bool
}
