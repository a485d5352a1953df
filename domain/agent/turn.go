package agent

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// maxRepairs is how often an answer that fails its schema is asked for again.
const maxRepairs = 2

// opening is what a turn starts from. Its JSON form is a stored format.
type opening struct {
	Prompt *llm.Message    `json:"prompt"`
	Schema json.RawMessage `json:"schema,omitempty"`
	// Depth and Calls are kept, so that the turn reads the same under a later config.
	Depth int `json:"depth"`
	Calls int `json:"calls,omitempty"`
}

// turn is one prompt and all that follows from it. It does no I/O: the loop
// feeds it replies and results as they come, and a stored session feeds it the
// same ones from the journal.
type turn struct {
	opening
	history *history
	number  int
	// steps counts the model calls that have been decided.
	steps   int
	repairs int
	// called counts the tool calls that were let through.
	called int
	// overDepth means that a round was refused, so the next reply is the last.
	overDepth bool
	// round is the tool calls that still lack a result, or nil.
	round *round
	// done means that there is nothing left to resume.
	done   bool
	result Result
}

// key names one of the turn's steps in a journal.
func (t *turn) key(step int) string { return strconv.Itoa(t.number) + "." + strconv.Itoa(step) }

func (t *turn) unanswered() bool {
	h := t.history
	return t.round == nil && h.prompts[len(h.prompts)-1] == len(h.transcript)-1
}

// mayUseTools reports whether the next reply may call tools.
func (t *turn) mayUseTools() bool { return !t.overDepth && t.repairs == 0 && t.Depth > 0 }

// take accepts the outcome of the next model call. It returns an empty stop if
// the turn goes on.
func (t *turn) take(out *route.Outcome) (Stop, error) {
	t.steps++
	t.result.Text = ""
	if out.Response != nil && out.Response.Message != nil {
		t.result.Text = out.Response.Message.Text()
	}
	if out.Err != nil {
		if out.Err.Kind != llm.Invalid || out.Response == nil || t.repairs == maxRepairs {
			return stopFor(out.Err.Kind), out.Err
		}
		t.repairs++
		t.history.add(out.Response.Message, llm.UserText("That will not do: "+out.Err.Message+"\nAnswer again, with the JSON alone."))
		return "", nil
	}
	reply := out.Response.Message
	calls := reply.Calls()
	switch {
	case len(calls) == 0:
		t.history.add(reply)
		t.result.Structured = out.Structured
	case t.result.Rounds < t.Depth && !t.overDepth && (t.Calls == 0 || t.called+len(calls) <= t.Calls):
		t.called += len(calls)
		t.result.Rounds++
		t.round = newRound(reply, calls)
		return "", nil
	default:
		refused := newRound(reply, calls)
		for i := range calls {
			refused.results[i] = failure("Not run: the limit of %s is reached. Answer with what you have, and say what is missing.", t.limit())
		}
		t.history.add(refused.messages()...)
		if !t.overDepth {
			t.overDepth = true
			return "", nil
		}
	}
	t.done = true
	return t.ending()
}

// limit names what kept a round from running.
func (t *turn) limit() string {
	if t.result.Rounds < t.Depth {
		return fmt.Sprintf("%d tool calls", t.Calls)
	}
	return fmt.Sprintf("%d rounds of tool calls", t.Depth)
}

// ending is how a turn that is done ended.
func (t *turn) ending() (Stop, error) {
	if t.overDepth {
		return DepthLimit, fmt.Errorf("%w (%d)", ErrDepth, t.Depth)
	}
	return Answered, nil
}

// settle accepts the result of one of the round's calls. Calls that run together
// may settle together, since only a serial one has a state.
func (t *turn) settle(i int, out *output) {
	t.round.results[i] = out
	if out.State != nil {
		if t.history.states == nil {
			t.history.states = map[string]json.RawMessage{}
		}
		t.history.states[out.Plugin] = out.State
	}
}

// closeRound moves the round into the history, if each call has its result.
func (t *turn) closeRound() {
	for _, result := range t.round.results {
		if result == nil {
			return
		}
	}
	t.history.add(t.round.messages()...)
	t.round = nil
}

// round is one reply's tool calls, and what has become of each.
type round struct {
	reply   *llm.Message
	calls   []*llm.ToolCall
	results []*output
	// begun marks the calls whose tool was started.
	begun []bool
}

func newRound(reply *llm.Message, calls []*llm.ToolCall) *round {
	return &round{reply, calls, make([]*output, len(calls)), make([]bool, len(calls))}
}

// output is a call's result. Its JSON form is a stored format.
type output struct {
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
	// State is the new state of Plugin, if the call changed it.
	Plugin string          `json:"plugin,omitempty"`
	State  json.RawMessage `json:"state,omitempty"`
}

func failure(format string, args ...any) *output {
	return &output{Text: fmt.Sprintf(format, args...), Failed: true}
}

// What the model is told of a call that the turn left behind.
const (
	interrupted = "The call was interrupted, and its outcome is unknown: it may have taken effect. Check before you repeat it."
	notRun      = "The turn was interrupted before this call began, so it was not run."
)

// messages returns the reply and its results, supplying any that are missing.
func (r *round) messages() []*llm.Message {
	answer := &llm.Message{Role: llm.RoleTool, Parts: make([]llm.Part, len(r.calls))}
	for i, call := range r.calls {
		out := r.results[i]
		if out == nil && r.begun[i] {
			out = failure(interrupted)
		} else if out == nil {
			out = failure(notRun)
		}
		answer.Parts[i] = llm.Part{Kind: llm.PartToolResult, Result: &llm.ToolResult{
			CallID: call.ID, Name: call.Name, Content: out.Text, IsError: out.Failed,
		}}
	}
	return []*llm.Message{r.reply, answer}
}
