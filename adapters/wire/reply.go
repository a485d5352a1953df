package wire

import (
	"bytes"
	"encoding/json"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// MaxReplyBytes limits a reply that comes in one piece, and all that is kept
// from a stream.
const MaxReplyBytes = 64 << 20

// Reply is an answer being assembled. It decides, alike for every dialect, what
// a tool call's arguments are worth and how the answer ended.
type Reply struct {
	// Origin tags the state of the parts.
	Origin Origin
	// Model is the model's name as the provider reported it.
	Model string

	drafts    []*Draft
	deltas    []llm.Event // Output that has not been yielded yet.
	size      int
	counts    Counts
	uncounted bool // Output came after the latest counts.
	rawFinish string
	finish    llm.Finish
	refused   bool
	ended     bool
}

// Draft is a part being assembled.
type Draft struct {
	Kind llm.PartKind
	// Name is the tool of a call.
	Name string
	// State, unless nil, is encoded as the part's state when the reply is over.
	State any

	text []byte
}

// Bytes returns the text or the arguments so far.
func (d *Draft) Bytes() []byte { return d.text }

// Open adds a part.
func (r *Reply) Open(kind llm.PartKind) *Draft {
	d := &Draft{Kind: kind}
	r.drafts = append(r.drafts, d)
	r.uncounted = true
	r.Hold(0)
	return d
}

// Write continues the text of a part, or the arguments of a call.
func (r *Reply) Write(d *Draft, text Text) {
	if text == "" {
		return
	}
	d.text = append(d.text, text...)
	r.size += len(text)
	r.uncounted = true
	switch d.Kind {
	case llm.PartText:
		r.deltas = append(r.deltas, llm.Event{Text: string(text)})
	case llm.PartReasoning:
		r.deltas = append(r.deltas, llm.Event{Reasoning: string(text)})
	default: // A call is of no use until it is whole.
	}
}

// Settle takes the whole text of a part, which some dialects repeat after its
// pieces. It replaces a call's arguments, but text that was shown can only grow.
func (r *Reply) Settle(d *Draft, whole Text) {
	if len(whole) >= len(d.text) && string(whole[:len(d.text)]) == string(d.text) {
		r.Write(d, whole[len(d.text):])
	} else if d.Kind == llm.PartToolCall {
		d.text = nil
		r.Write(d, whole)
	}
}

// Hold counts a value of n bytes that a decoder keeps towards [MaxReplyBytes].
func (r *Reply) Hold(n int) {
	const overhead = 128 // So that countless empty values reach the limit too.
	r.size += n + overhead
}

// Count takes the provider's latest counts. It follows the output that they cover.
func (r *Reply) Count(c Counts) {
	r.counts.update(c)
	if c.Output.N > 0 || c.Total.N > c.Prompt.N {
		r.uncounted = false
	}
}

// Finish takes the provider's word for why the answer ended. A blank is ignored.
// A word that reports a failure is returned as one, and so is an unknown word.
func (r *Reply) Finish(word Text) error {
	meaning, known := meaningOf(word)
	switch {
	case word == "" || word == "null":
	case r.finish == llm.FinishLength || r.finish == llm.FinishRefusal:
	case !known:
		r.rawFinish = string(word)
		return UnknownFinish(word)
	case meaning == "":
		r.rawFinish = string(word)
		return Errorf(llm.Server, "the provider gave up on the reply, with the reason %q", word)
	default:
		r.FinishAs(meaning, word)
	}
	return nil
}

// FinishAs is [Reply.Finish] where the dialect decides what the word means.
func (r *Reply) FinishAs(meaning llm.Finish, word Text) {
	if r.finish != llm.FinishLength && r.finish != llm.FinishRefusal { // A later "stop" does not make it whole.
		r.finish, r.rawFinish = meaning, string(word)
	}
}

// Refuse marks the text as a refusal, whatever finish reason follows.
func (r *Reply) Refuse() { r.refused = true }

// End takes the marker after which a stream has nothing more to say.
func (r *Reply) End() { r.ended = true }

// complete reports whether there is evidence that the provider ended the answer.
func (r *Reply) complete() bool {
	if r.finish != "" {
		return true
	}
	for _, d := range r.drafts {
		if d.Kind == llm.PartToolCall || d.Kind == llm.PartText && len(d.text) > 0 {
			return r.ended
		}
	}
	return false
}

func (r *Reply) response() *llm.Response {
	resp := &llm.Response{
		Message: &llm.Message{Role: llm.RoleAssistant, Parts: make([]llm.Part, 0, len(r.drafts))},
		Finish:  r.finish, RawFinish: r.rawFinish, Model: r.Model, Usage: r.usage(),
	}
	complete := r.complete()
	if resp.Finish == "" && complete {
		resp.Finish = llm.FinishStop
	}
	if r.refused {
		resp.Finish = llm.FinishRefusal
	}
	cut := resp.Finish != llm.FinishStop
	for i, d := range r.drafts {
		if d.Kind == llm.PartToolCall && resp.Finish == llm.FinishRefusal {
			continue // What a filter stopped must not run, even if it came whole.
		}
		p := llm.Part{Kind: d.Kind}
		if d.State != nil {
			p.State = &llm.State{Origin: string(r.Origin), Data: JSON(d.State)}
		}
		if d.Kind == llm.PartToolCall {
			p.Call = d.call(cut && i == len(r.drafts)-1)
			resp.Finish = llm.FinishToolCalls
		} else if p.Text = string(d.text); p.Text == "" && p.State == nil {
			continue
		}
		resp.Message.Parts = append(resp.Message.Parts, p)
	}
	return resp
}

func (r *Reply) usage() *llm.Usage {
	u := r.counts.usage()
	if u != nil && (r.uncounted || !r.complete()) {
		u.Partial = true
	}
	return u
}

// call makes a tool call. If the answer was cut at this call, a blank means
// that its arguments never came, and not that it has none.
func (d *Draft) call(cut bool) *llm.ToolCall {
	c := &llm.ToolCall{ID: newCallID(), Name: d.Name, Arguments: json.RawMessage("{}")}
	args := bytes.TrimSpace(d.text)
	var compact bytes.Buffer
	switch {
	case d.Name == "":
		c.Name, c.Broken = "unnamed", "(no tool was named) "+string(args)
	case len(args) == 0 && cut:
		c.Broken = "(cut off before the arguments)"
	case len(args) == 0 || string(args) == "null":
	case args[0] == '{' && !tooDeep(args) && json.Compact(&compact, args) == nil:
		c.Arguments = compact.Bytes()
	default:
		c.Broken = string(d.text)
	}
	return c
}
