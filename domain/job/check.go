package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

// How a check went.
const (
	Observed = "observed"  // It ran to its end.
	TimedOut = "timed_out" // The attempt's time ran out.
	NotRun   = "not_run"   // Its command could not start.
)

const (
	// keptOutput is how many characters are kept from the end of each stream.
	keptOutput = 2000
	cutMark    = "...[output truncated]..."
	// readOutput is far more, so that the cut splits no secret before it is redacted.
	readOutput = 64 << 10
)

// Acceptance is the record of one check. Its JSON form is a stored format.
type Acceptance struct {
	Accepted bool `json:"accepted"`
	// Command is empty when only a schema checked the answer.
	Command   []string `json:"command"`
	Directory string   `json:"directory"`
	// ExitCode is nil unless the command ran to its end.
	ExitCode *int   `json:"exit_code"`
	Outcome  string `json:"outcome"`
	Stderr   string `json:"stderr"`
	Stdout   string `json:"stdout"`
	WallMS   int64  `json:"wall_ms"`
}

// check judges an attempt's answer, and adds the attempt's result event to f.
// A check that a crash interrupts is run again, so it must be safe to repeat.
func (s *session) check(ctx context.Context, u *durable.Unit, t *task, a *durable.Attempt, f *durable.Facts) (*Acceptance, error) {
	record := &Acceptance{Accepted: true, Outcome: Observed, Command: []string{}}
	if len(t.Contract.Command) > 0 {
		var err error
		if record, err = s.execute(ctx, u, t, a); err != nil {
			return nil, err
		}
	}
	verdict := record.Outcome
	if verdict == Observed {
		verdict = map[bool]string{true: Accepted, false: Rejected}[record.Accepted]
	}
	f.From(a).Emit(a.No, event.Result, map[string]any{"status": a.Status(), "acceptance": verdict})
	return record, nil
}

func (s *session) execute(ctx context.Context, u *durable.Unit, t *task, a *durable.Attempt) (*Acceptance, error) {
	result, err := s.Launcher.Run(ctx, process.Command{
		Argv: t.Contract.Command, Dir: t.Contract.Directory, Stdin: strings.NewReader(answerOf(a)),
		Env: append(slices.Clip(s.env),
			"JOB_KIT_RUN_ID="+u.RunID(), "JOB_KIT_JOB_ID="+u.ID, "JOB_KIT_ATTEMPT_NO="+strconv.Itoa(a.No),
			"JOB_KIT_ENDPOINT="+a.Entry, "JOB_KIT_BACKEND="+a.Kind, "JOB_KIT_MODEL="+a.Model),
		// An answer that came at the last moment still gets looked at.
		Timeout:   max(s.timeout-a.Wall, min(s.timeout, time.Second)),
		MaxOutput: readOutput,
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	record := &Acceptance{
		Command: s.redactEach(t.Contract.Command), Directory: t.Contract.Directory,
		Stdout: s.tail(result.Stdout), Stderr: s.tail(result.Stderr), WallMS: result.Wall.Milliseconds(),
	}
	switch {
	case err != nil:
		record.Outcome, record.Stderr = NotRun, s.Redactor.String(err.Error())
	case result.TimedOut:
		record.Outcome = TimedOut
	default:
		record.Outcome, record.ExitCode, record.Accepted = Observed, &result.ExitCode, result.ExitCode == 0
	}
	return record, nil
}

func (s *session) redactEach(words []string) []string {
	clean, _ := s.Redactor.Value(words).([]string)
	return clean
}

func (s *session) tail(out process.Output) string {
	text := []rune(s.Redactor.String(out.Text))
	if len(text) <= keptOutput && !out.Truncated {
		return string(text)
	}
	return cutMark + string(text[max(len(text)-keptOutput+len(cutMark), 0):])
}

// reason says why the check did not accept, to the model and to the user.
func (a *Acceptance) reason() string {
	output := strings.TrimSpace(strings.TrimSpace(a.Stdout) + "\n" + strings.TrimSpace(a.Stderr))
	switch a.Outcome {
	case NotRun:
		return "the check could not start: " + output
	case TimedOut:
		return strings.TrimSuffix("the check ran out of time: "+output, ": ")
	}
	return fmt.Sprintf("the check exited with %d: %s", *a.ExitCode, cmp.Or(output, "it printed nothing"))
}
