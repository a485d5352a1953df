package completion

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Task is what a model is asked, in either protocol. Only Prompt is required.
type Task struct {
	System, Prompt string
	// Prefix goes before the prompt as a part of its own, for a cache to keep.
	Prefix      string
	MaxTokens   int
	Temperature *float64
	Effort      string
	Timeout     time.Duration
	// Tries is how often an HTTP model is asked. Zero means 3.
	Tries int
	// ClientID labels the caller for the provider.
	ClientID string
	// Extras are further fields for an HTTP service, or controls for a coding CLI.
	Extras   map[string]json.RawMessage
	Contract *Contract

	// Dir is the absolute path of the directory in which a coding CLI may use
	// tools. With none it has no tools.
	Dir                           string
	AllowedTools, DisallowedTools string
	// AppendSystem keeps a coding CLI's own instructions, and adds System to them.
	AppendSystem bool
}

// plan is a task fitted to one entry.
type plan struct {
	entry    route.Entry
	contract *Contract
	// given holds the extras as the task gave them.
	given map[string]json.RawMessage
	call  route.Call
	// dropped names what was given and is not sent, and forwarded what is sent unread.
	dropped, forwarded []string
}

func newPlan(e route.Entry, t Task) (*plan, error) {
	p := &plan{entry: e, contract: t.Contract, given: t.Extras, dropped: []string{}, forwarded: []string{}}
	p.call.Timeout = t.Timeout
	p.call.Request = llm.Request{System: t.System, Messages: []*llm.Message{llm.UserText(t.Prompt)}, Effort: t.Effort, NoStream: true}
	if t.Contract != nil {
		p.call.Schema = t.Contract.Schema
	}
	fit := p.fitService
	if e.IsHarness() {
		fit = p.fitHarness
	}
	if err := fit(t); err != nil {
		return nil, err
	}
	slices.Sort(p.dropped)
	p.call.Models = []route.Entry{p.entry}
	return p, nil
}

func (p *plan) drop(given map[string]bool) {
	for name, isGiven := range given {
		if isGiven {
			p.dropped = append(p.dropped, name)
		}
	}
}

func (p *plan) fitService(t Task) error {
	e, req := &p.entry, &p.call.Request
	// The entry's extras join the task's here, since a cap may hide in either.
	req.Extras = map[string]json.RawMessage{}
	maps.Copy(req.Extras, e.Extras)
	maps.Copy(req.Extras, t.Extras)
	own, inherited := newFields("extras.", t.Extras).as(KindConfiguration), newFields("extras.", e.Extras).as(KindConfiguration)
	req.MaxTokens = cmp.Or(t.MaxTokens, own.maxTokens(), e.MaxOutput, inherited.maxTokens())
	if req.MaxTokens == 0 && !onOpenRouter(*e) && req.Extras["max_completion_tokens"] == nil {
		req.MaxTokens = route.DefaultMaxOutput
	}
	delete(req.Extras, "max_tokens")
	e.Extras = nil

	if takeEffortFromExtras(req.Extras) || !e.TakesEffort() {
		req.Effort, e.DefaultEffort = "", ""
	}
	if t.Prefix != "" {
		prompt := req.Messages[0]
		prompt.Parts = slices.Insert(prompt.Parts, 0, llm.Part{Kind: llm.PartText, Text: t.Prefix})
	}
	req.Temperature, req.User, p.call.Retry.Tries = t.Temperature, t.ClientID, t.Tries
	for _, name := range slices.Sorted(maps.Keys(req.Extras)) {
		p.forwarded = append(p.forwarded, "extras."+name)
	}
	// The model is offered no tools, so each of these holds with nothing sent.
	p.drop(map[string]bool{
		"effort": t.Effort != req.Effort, "cwd": t.Dir != "", "system_prompt_mode": t.AppendSystem,
		"allowed_tools": t.AllowedTools != "", "disallowed_tools": t.DisallowedTools != "",
	})
	return cmp.Or(own.err(), inherited.err())
}

// takeEffortFromExtras reports whether the extras decide the effort. There null
// means to send none, so it is taken out.
func takeEffortFromExtras(extras map[string]json.RawMessage) bool {
	const effort, template = "reasoning_effort", "chat_template_kwargs"
	take := func(from map[string]json.RawMessage) bool {
		value, found := from[effort]
		if string(value) == "null" {
			delete(from, effort)
		}
		return found
	}
	var nested map[string]json.RawMessage
	if json.Unmarshal(extras[template], &nested) != nil || !take(nested) {
		return take(extras)
	}
	if take(extras) {
		delete(nested, effort)
	}
	if extras[template], _ = json.Marshal(nested); len(nested) == 0 { // It was just decoded.
		delete(extras, template)
	}
	return true
}
