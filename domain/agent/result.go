package agent

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Stop is why a turn stopped. All but [Answered] come with an error.
type Stop string

// The stops that settle a turn.
const (
	Answered   Stop = "answered"       // The answer is whole.
	DepthLimit Stop = "depth_limit"    // The model wanted more rounds. Text is its answer without them.
	CutOff     Stop = "cut_off"        // The output cap ended the answer. Text is its start.
	Refused    Stop = "refused"        // The model or a filter declined.
	Empty      Stop = "empty"          // The model said nothing.
	Invalid    Stop = "invalid_output" // The answer never fitted the schema.
	TooLarge   Stop = "too_large"      // The newest round does not fit the context window.
	Failed     Stop = "failed"         // The call to the model failed, retries and fallbacks included.
)

// The stops that only hold a turn up.
const (
	Waiting    Stop = "waiting"      // Tool calls wait for approval.
	OutOfFunds Stop = "out_of_funds" // The budget, credit or quota does not cover the next call.
	Cancelled  Stop = "cancelled"    // The context ended.
	Aborted    Stop = "aborted"      // No model was usable, the store failed, or a tool used [Abort].
)

// Settled reports whether the stop is the turn's own outcome. If it is not, a
// [durable.Worker] returns the error to its engine.
func (s Stop) Settled() bool {
	return s != Waiting && s != OutOfFunds && s != Cancelled && s != Aborted
}

// The errors on which callers branch.
var (
	ErrDepth    = errors.New("the model wanted more rounds of tool calls than are allowed")
	ErrTooLarge = errors.New("the request does not fit the model's context window")
	ErrWaiting  = fmt.Errorf("a tool call needs approval: %w", durable.ErrWaiting)
	ErrBusy     = errors.New("the session is in the middle of another turn")
	ErrNoTurn   = errors.New("the session has no turn to resume")
)

// Result is how a turn went, so far.
type Result struct {
	Stop Stop `json:"stop"`
	// Text is the model's last words. Only with [Answered] is it a whole answer.
	Text string `json:"text"`
	// Structured is the answer as JSON that satisfies the turn's schema.
	Structured json.RawMessage `json:"structured,omitempty"`
	// Approvals are the calls that a [Waiting] turn waits for.
	Approvals []Approval `json:"approvals,omitempty"`
	// Rounds counts the rounds of tool calls.
	Rounds int `json:"rounds"`
	// Model is the id of the entry that was called last.
	Model string `json:"model,omitempty"`
	// Usage and Cost cover every request of the turn, failed ones too.
	Usage llm.Usage   `json:"usage"`
	Cost  budget.Cost `json:"cost"`
	// Unpriced means that the cost of some request is not known.
	Unpriced bool `json:"unpriced,omitempty"`
}

// count adds one request to the totals.
func (r *Result) count(out *route.Outcome) {
	r.Model, r.Cost, r.Unpriced = out.Entry, r.Cost.Plus(out.Cost), r.Unpriced || out.CostSource == ""
	if out.Response == nil || out.Response.Usage == nil {
		return
	}
	sum, u := &r.Usage, out.Response.Usage
	sum.Input += u.Input
	sum.CacheRead += u.CacheRead
	sum.CacheWrite += u.CacheWrite
	sum.Output += u.Output
	sum.Reasoning += u.Reasoning
	sum.Partial = sum.Partial || u.Partial
}

// stopFor names the stop that a model's failure brings.
func stopFor(kind llm.ErrorKind) Stop {
	switch {
	case kind == llm.ContextLength:
		return TooLarge
	case route.IsVerdict(kind):
		return Stop(kind)
	}
	return Failed
}
