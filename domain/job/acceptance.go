package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// How a check went.
const (
	Observed           = "observed"            // It ran to its end.
	TimedOut           = "timed_out"           // The attempt's time ran out.
	NotRun             = "not_run"             // Its command could not start.
	Refused            = "refused"             // The attempt changed a protected file, or nothing.
	InterruptRequested = "interrupt_requested" // It asked a person a question.
	RequestRefused     = "request_refused"     // Its question was invalid, or it failed as well.
)

const (
	// keptOutput is how many characters are kept from the end of each stream.
	keptOutput = 2000
	cutMark    = "...[output truncated]..."
	// readOutput is far more, so that the cut splits no secret before it is redacted.
	readOutput = 64 << 10
)

// Acceptance is the record of one check, or of a setup. Its JSON form is a stored format.
type Acceptance struct {
	Accepted bool `json:"accepted"`
	// Command is empty when only a schema checked the answer.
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

// execute runs a command at a site. An error is the sandbox's own, and stops the run.
func (s *session) execute(ctx context.Context, at *site, cmd sandbox.Command) (*Acceptance, map[string]sandbox.File, error) {
	cmd.MaxOutput = readOutput
	result, err := at.Run(ctx, cmd)
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	record := &Acceptance{
		Command: s.redactEach(cmd.Argv), Directory: filepath.Join(at.spec.Dir, cmd.Dir),
		Stdout: s.tail(result.Stdout), Stderr: s.tail(result.Stderr), WallMS: result.Wall.Milliseconds(),
	}
	switch {
	case errors.Is(err, sandbox.ErrNotStarted):
		record.Outcome, record.Stderr = NotRun, s.Redactor.String(err.Error())
	case err != nil:
		return nil, nil, err
	case result.TimedOut:
		record.Outcome = TimedOut
	default:
		record.Outcome, record.ExitCode, record.Accepted = Observed, &result.ExitCode, result.ExitCode == 0
	}
	return record, result.Files, nil
}

func (s *session) redactEach(words []string) []string {
	clean, _ := s.Redactor.Value(words).([]string)
	return append([]string{}, clean...)
}

func (s *session) tail(out process.Output) string {
	text := []rune(s.Redactor.String(out.Text))
	if len(text) <= keptOutput && !out.Truncated {
		return string(text)
	}
	return cutMark + string(text[max(len(text)-keptOutput+len(cutMark), 0):])
}

// word is the verdict as events have it.
func (a *Acceptance) word() string {
	switch {
	case a.Accepted:
		return Accepted
	case a.Outcome == Observed:
		return Rejected
	}
	return a.Outcome
}

func (a *Acceptance) output() string {
	return strings.TrimSpace(strings.TrimSpace(a.Stdout) + "\n" + strings.TrimSpace(a.Stderr))
}

// reason says why the check did not accept, to the model and to the user.
func (a *Acceptance) reason() string { return a.failure("the check") }

// failure says what went wrong with the command, which it calls by the name given.
func (a *Acceptance) failure(name string) string {
	switch {
	case a.Reason != "":
		return a.Reason
	case a.Outcome == NotRun:
		return name + " could not start: " + strings.TrimPrefix(a.output(), sandbox.ErrNotStarted.Error()+": ")
	case a.Outcome == TimedOut:
		return strings.TrimSuffix(name+" ran out of time: "+a.output(), ": ")
	}
	return fmt.Sprintf("%s exited with %d: %s", name, *a.ExitCode, cmp.Or(a.output(), "it printed nothing"))
}
