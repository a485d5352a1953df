package worksite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// How a command went.
const (
	Observed = "observed"  // It ran to its end.
	TimedOut = "timed_out" // Its time ran out.
	NotRun   = "not_run"   // It could not start.
)

const (
	// keptOutput is how many characters are kept from the end of each stream.
	keptOutput = 2000
	cutMark    = "...[output truncated]..."
	// readOutput is far more, so that the cut splits no secret before it is redacted.
	readOutput = 64 << 10
)

// Check is the redacted record of one check, or of a setup. Its JSON form is a stored format.
type Check struct {
	Accepted bool `json:"accepted"`
	// Command is empty when only a schema checked an answer.
	Command   []string `json:"command"`
	Directory string   `json:"directory"`
	// ExitCode is nil unless the command ran to its end.
	ExitCode *int   `json:"exit_code"`
	Outcome  string `json:"outcome"`
	// Reason is the runner's own, where the command's output does not tell it.
	Reason string `json:"reason,omitempty"`
	Stderr string `json:"stderr"`
	Stdout string `json:"stdout"`
	WallMS int64  `json:"wall_ms"`
}

// Check runs a command, and also returns the files that it left. An error is the sandbox's own.
func (s *Site) Check(ctx context.Context, cmd sandbox.Command) (*Check, map[string]sandbox.File, error) {
	cmd.MaxOutput = readOutput
	result, err := s.Run(ctx, cmd)
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	r := s.cfg.Redactor
	record := &Check{
		Command: RedactWords(r, cmd.Argv), Directory: filepath.Join(s.cfg.Spec.Dir, cmd.Dir),
		Stdout: tail(r, result.Stdout), Stderr: tail(r, result.Stderr), WallMS: result.Wall.Milliseconds(),
	}
	switch {
	case errors.Is(err, sandbox.ErrNotStarted):
		record.Outcome, record.Stderr = NotRun, r.String(err.Error())
	case err != nil:
		return nil, nil, err
	case result.TimedOut:
		record.Outcome = TimedOut
	default:
		record.Outcome, record.ExitCode, record.Accepted = Observed, &result.ExitCode, result.ExitCode == 0
	}
	return record, result.Files, nil
}

// RedactWords returns a command's words for a record. The result is never nil.
func RedactWords(r *redact.Redactor, words []string) []string {
	clean, _ := r.Value(words).([]string)
	return append([]string{}, clean...)
}

func tail(r *redact.Redactor, out process.Output) string {
	text := []rune(r.String(out.Text))
	if len(text) <= keptOutput && !out.Truncated {
		return string(text)
	}
	return cutMark + string(text[max(len(text)-keptOutput+len(cutMark), 0):])
}

// Output is the end of both streams.
func (c *Check) Output() string {
	return strings.TrimSpace(strings.TrimSpace(c.Stdout) + "\n" + strings.TrimSpace(c.Stderr))
}

// Failure says what went wrong with the command, which it calls by the name given.
func (c *Check) Failure(name string) string {
	switch {
	case c.Reason != "":
		return c.Reason
	case c.Outcome == NotRun:
		return name + " could not start: " + strings.TrimPrefix(c.Output(), sandbox.ErrNotStarted.Error()+": ")
	case c.Outcome == TimedOut:
		return strings.TrimSuffix(name+" ran out of time: "+c.Output(), ": ")
	}
	return fmt.Sprintf("%s exited with %d: %s", name, *c.ExitCode, cmp.Or(c.Output(), "it printed nothing"))
}
