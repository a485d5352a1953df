package agent

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Running is the stop that [ReadSession] gives a turn which has not stopped.
const Running Stop = "running"

// Stored is a stored session as it stands.
type Stored struct {
	Messages []*llm.Message
	// Latest is how its latest turn went, less any approvals, and Err the error that came with that.
	Latest Result
	Err    error
}

// ReadSession returns a stored session, whoever is running it. It needs no agent,
// and so starts none of an agent's servers.
func ReadSession(ctx context.Context, s store.Reader, id string) (*Stored, error) {
	run, err := s.Run(ctx, id)
	if err == nil && run.Kind != RunKind {
		err = fmt.Errorf("it is a run of kind %s: %w", run.Kind, store.ErrNoRun)
	}
	if err != nil {
		return nil, fmt.Errorf("session %s: %w", id, err)
	}
	units, err := s.Units(ctx, id)
	if err != nil {
		return nil, err
	}
	past, err := durable.ReadPast(ctx, s, id, sessionUnit)
	if err != nil {
		return nil, err
	}
	if err := durable.Recheck(ctx, s, &run); err != nil {
		return nil, err
	}
	h, err := restore(&past)
	if err != nil {
		return nil, err
	}
	stored, t, unit := &Stored{Messages: h.snapshot()}, h.latest, units[0]
	if t != nil {
		stored.Latest = t.result
	}
	stop, why, recorded := strings.Cut(unit.Reason, stopSeparator)
	switch latest := &stored.Latest; {
	case run.Owned:
		latest.Stop = Running
	case t != nil && t.done:
		latest.Stop, stored.Err = t.ending()
	case unit.State == durable.Cancelled:
		latest.Stop, stored.Err = Cancelled, errors.New(unit.Reason)
	case unit.State == durable.Waiting && recorded:
		latest.Stop, stored.Err = Stop(stop), errors.New(why)
	case unit.State == durable.Waiting && t != nil && t.round != nil:
		latest.Stop, stored.Err = Waiting, ErrWaiting
	default:
		latest.Stop, stored.Err = Aborted, errors.New("the turn was interrupted, and can be resumed")
	}
	return stored, nil
}

// stopSeparator parts a stop from its error in the reason of a session's unit.
const stopSeparator = ": "

// stopReason records why a turn stopped short, which its journal may not show.
func stopReason(res *Result, err error) string {
	if err == nil || res.Stop == Waiting {
		return ""
	}
	return string(res.Stop) + stopSeparator + err.Error()
}

// ResultOf returns what a journal holds for the tool call at index i of an
// attempt's reply, or nil if the call has no result.
func ResultOf(past *durable.Past, a *durable.Attempt, i int) (*llm.ToolResult, error) {
	var out output
	if found, err := past.Result(a.Key+"."+strconv.Itoa(i+1), &out); !found || err != nil {
		return nil, err
	}
	call := a.Response.Message.Calls()[i]
	return &llm.ToolResult{CallID: call.ID, Name: call.Name, Content: out.Text, IsError: out.Failed}, nil
}

// PromptOf returns the prompt that opened a stored session's turn, if the attempt is
// the turn's first, and otherwise "".
func PromptOf(past *durable.Past, a *durable.Attempt) (string, error) {
	number, first := strings.CutSuffix(a.Key, ".1")
	if !first || past.Attempts(a.Key)[0].No != a.No {
		return "", nil
	}
	var start opening
	if found, err := past.Result(number, &start); !found {
		return "", err
	}
	return start.Prompt.Text(), nil
}
