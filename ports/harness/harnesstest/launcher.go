package harnesstest

import (
	"context"
	"io"
	"sync"

	"github.com/llm-kit-go/llm-kit/ports/process"
)

// Launcher is a [process.Launcher] that starts nothing, and plays back what a
// program once did.
type Launcher struct {
	Stdout, Stderr string
	ExitCode       int
	TimedOut       bool
	// Err is returned as the reason why the program could not start.
	Err error
	// During, if set, is called while the program would be running.
	During func(process.Command)

	mu       sync.Mutex
	commands []process.Command
}

// Commands returns what the launcher was asked to run.
func (l *Launcher) Commands() []process.Command {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.commands
}

// Run implements [process.Launcher].
func (l *Launcher) Run(ctx context.Context, cmd process.Command) (process.Result, error) {
	l.mu.Lock()
	l.commands = append(l.commands, cmd)
	l.mu.Unlock()
	stopped := process.Result{ExitCode: -1, TimedOut: l.TimedOut}
	if l.Err != nil {
		return stopped, l.Err
	}
	if l.During != nil {
		l.During(cmd)
	}
	result := process.Result{ExitCode: l.ExitCode, Stderr: process.Output{Text: l.Stderr}}
	if cmd.Stdout == nil {
		result.Stdout.Text = l.Stdout
	} else if err := trickle(cmd.Stdout, l.Stdout); err != nil {
		return stopped, err
	}
	if ctx.Err() != nil || l.TimedOut {
		return stopped, ctx.Err()
	}
	return result, nil
}

// trickle writes in pieces that ignore line ends, as a pipe does.
func trickle(w io.Writer, text string) error {
	for size := 7; text != ""; size = min(size+size/4, 64<<10) {
		n := min(size, len(text))
		if _, err := io.WriteString(w, text[:n]); err != nil {
			return err
		}
		text = text[n:]
	}
	return nil
}
