package route

import (
	"encoding/json"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// display shows the deltas of one try, without our own credentials.
type display struct {
	show            func(llm.Event) bool
	text, reasoning redact.Stream
	// shown means that the caller passed some of the reply on.
	shown bool
}

func (r *Router) display(call *Call) display {
	return display{show: call.Show, text: r.cfg.Redactor.Stream(), reasoning: r.cfg.Redactor.Stream()}
}

func (s *display) next(ev llm.Event) {
	if s.show == nil {
		return
	}
	thought := s.reasoning.Next(ev.Reasoning)
	if ev.Text != "" {
		thought += s.reasoning.Rest()
	}
	s.put(thought, s.text.Next(ev.Text))
}

// finish shows what was held back.
func (s *display) finish() { s.put(s.reasoning.Rest(), s.text.Rest()) }

func (s *display) put(reasoning, text string) {
	if reasoning != "" {
		s.shown = s.show(llm.Event{Reasoning: reasoning}) || s.shown
	}
	if text != "" {
		s.shown = s.show(llm.Event{Text: text}) || s.shown
	}
}

// withoutKeys takes our own credentials out of an answer before anything reads
// or stores it, so that a resumed run sees what the first one saw.
func (r *Router) withoutKeys(resp *llm.Response) *llm.Response {
	if resp == nil || resp.Message == nil {
		return resp
	}
	var parts []llm.Part
	for i, p := range resp.Message.Parts {
		if clean := r.partWithoutKeys(p); clean != p {
			if parts == nil {
				parts = slices.Clone(resp.Message.Parts)
			}
			parts[i] = clean
		}
	}
	if parts == nil {
		return resp
	}
	clean := *resp
	clean.Message = &llm.Message{Role: resp.Message.Role, Parts: parts}
	return &clean
}

func (r *Router) partWithoutKeys(p llm.Part) llm.Part {
	known := r.cfg.Redactor.Known
	if text := known(p.Text); text != p.Text {
		p.Text, p.State = text, nil // A signature would no longer match the text.
	}
	if p.State != nil {
		if data := string(p.State.Data); known(data) != data {
			p.State = nil
		}
	}
	if p.Call == nil {
		return p
	}
	written := string(p.Call.Arguments)
	if arguments, broken := known(written), known(p.Call.Broken); arguments != written || broken != p.Call.Broken {
		call := *p.Call
		if call.Arguments, call.Broken = json.RawMessage(arguments), broken; !json.Valid(call.Arguments) {
			call.Arguments, call.Broken = json.RawMessage("{}"), arguments
		}
		p.Call = &call
	}
	return p
}
