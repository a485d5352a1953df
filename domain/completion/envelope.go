package completion

import (
	"encoding/json"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Envelope is the result of protocol 1.
type Envelope struct {
	Protocol int    `json:"protocol"`
	Endpoint string `json:"endpoint"`
	// Kind is "transport" or "harness".
	Kind     string   `json:"kind"`
	Backend  string   `json:"backend"`
	Response Response `json:"response"`
	Halt     *Halt    `json:"halt,omitempty"`
	// Routing is nil unless the request was [Direct.Routed].
	*Routing
}

// Response is what came of the call. A count that is unknown is zero.
type Response struct {
	// Status is "completed", "timeout" or "error".
	Status       string          `json:"status"`
	Error        *Failure        `json:"error,omitempty"`
	Text         string          `json:"text"`
	Structured   json.RawMessage `json:"structured"`
	Reasoning    string          `json:"reasoning"`
	FinishReason Nullable        `json:"finish_reason"`
	Model        string          `json:"model"`
	Reported     Nullable        `json:"reported_model"`
	Contract     *ContractReport `json:"output_contract"`

	Dropped   []string `json:"dropped_params"`
	Forwarded []string `json:"forwarded_params"`
	// Applied is nil when it is not known: a coding CLI failed before it answered.
	Applied []harness.ControlID `json:"execution_controls_applied,omitzero"`

	Usage
	Tries          int        `json:"attempts"`
	Started        Nullable   `json:"started_at"`
	Ended          Nullable   `json:"ended_at"`
	Class          Nullable   `json:"cost_class"`
	USD            *money.USD `json:"reported_cost_usd"`
	Source         Nullable   `json:"reported_cost_source"`
	Estimate       *money.USD `json:"estimated_cost_usd"`
	EstimateSource Nullable   `json:"estimated_cost_source"`

	// These are always empty. Readers of the protocol expect the keys.
	FromCache    bool     `json:"from_cache"`
	SkillContext Nullable `json:"skill_context"`
}

// Halted reports whether the call failed for want of a model that can be used now.
func (e *Envelope) Halted() bool {
	return e.Halt != nil || e.Routing != nil && e.Attempts[len(e.Attempts)-1].Halt != ""
}

// Answer returns the answer for a reader of plain text: repaired, if it had to be.
func (r *Response) Answer() string {
	if r.Contract != nil && r.Contract.Repaired {
		return string(r.Structured)
	}
	return r.Text
}

func newEnvelope(p *plan, o outcome) *Envelope {
	reply, cost := o.reply(), o.cost(p.entry)
	env := &Envelope{Protocol: 1, Endpoint: p.entry.ID, Kind: "harness", Backend: p.entry.Adapter(), Halt: o.halt}
	r := Response{
		Status: "completed", Error: o.failure, Text: o.text(), Structured: o.Structured, Reasoning: reply.Message.Reasoning(),
		FinishReason: Nullable(reply.RawFinish), Model: p.entry.Model, Reported: Nullable(reply.Model),
		Dropped: p.dropped, Forwarded: p.forwarded, Applied: o.Applied, Usage: o.usage(&llm.Usage{}), Tries: len(o.Tries),
		Class: cost.Class, USD: cost.USD, Source: cost.Source, Estimate: cost.Estimate, EstimateSource: cost.EstimateSource,
	}
	if !p.entry.IsHarness() {
		env.Kind, r.Applied = "transport", []harness.ControlID{}
	}
	if len(o.Tries) > 0 {
		stamp := func(t time.Time) Nullable { return Nullable(t.UTC().Format(time.RFC3339)) }
		r.Started, r.Ended = stamp(o.Tries[0].Started), stamp(o.Started.Add(o.Wall))
	}
	if p.contract != nil && (o.failure == nil || o.failure.Code == CodeViolation) {
		r.Contract = p.contract.report(p.entry, r.Text)
	}
	switch {
	case o.failure == nil:
	case o.failure.Code == CodeTimeout: // In this protocol the status tells of it.
		r.Status, r.Error = "timeout", &Failure{Code: CodeExecution, Message: o.failure.Message}
	default:
		r.Status = "error"
	}
	env.Response = r
	return env
}
