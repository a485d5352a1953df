// Package llmtest provides a scripted [llm.Model] for tests. It uses no network
// and no clock, so it also works inside a testing/synctest bubble.
package llmtest

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Model answers each request with the next step of its script. It is safe for
// concurrent use.
type Model struct {
	mu       sync.Mutex
	steps    []Step
	next     int
	requests []llm.Request
}

// New returns a model that plays steps in order. A request past the last one
// fails with an [llm.BadRequest] that says so.
func New(steps ...Step) *Model { return &Model{steps: slices.Clone(steps)} }

// Requests returns the requests received so far, in order.
func (m *Model) Requests() []llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Stream implements [llm.Model]. Text and reasoning come a word at a time.
func (m *Model) Stream(ctx context.Context, req llm.Request) iter.Seq2[llm.Event, error] {
	return func(yield func(llm.Event, error) bool) {
		if ctx.Err() != nil {
			e := cancelled(ctx)
			e.Unbilled = true
			yield(llm.Event{}, e)
			return
		}
		step, number := m.take(req)
		step.play(&turn{ctx: ctx, req: req, number: number, yield: yield})
	}
}

// take records req, and returns its step and its number from 1.
func (m *Model) take(req llm.Request) (Step, int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Callers reuse these slices for their next turn.
	req.Messages, req.Tools = slices.Clone(req.Messages), slices.Clone(req.Tools)
	m.requests = append(m.requests, req)
	number := len(m.requests)
	if m.next == len(m.steps) {
		return Fail(&llm.Error{
			Kind: llm.BadRequest, Unbilled: true,
			Message: fmt.Sprintf("llmtest: the script has no step for request %d: add one, or end it with Forever", number),
		}), number
	}
	step := m.steps[m.next]
	if !step.forever {
		m.next++
	}
	return step, number
}

// turn is one request being answered.
type turn struct {
	ctx    context.Context
	req    llm.Request
	number int
	yield  func(llm.Event, error) bool
	usage  *llm.Usage
	said   string // The text of After.
}

// stream yields a part's deltas, and reports whether the turn goes on.
func (t *turn) stream(part llm.Part) bool {
	if t.req.NoStream {
		return true
	}
	for word := range strings.SplitAfterSeq(part.Text, " ") {
		ev := llm.Event{Text: word}
		if part.Kind == llm.PartReasoning {
			ev = llm.Event{Reasoning: word}
		}
		if word != "" && !t.yield(ev, nil) {
			return false
		}
		if t.ctx.Err() != nil {
			t.fail(*cancelled(t.ctx))
			return false
		}
	}
	return true
}

// reply ends the turn with r. It takes a copy, as a step may be played again.
func (t *turn) reply(r llm.Response) {
	message := &llm.Message{Role: llm.RoleAssistant}
	if r.Message != nil {
		message.Parts = slices.Clone(r.Message.Parts)
	}
	for _, part := range message.Parts {
		if !t.stream(part) {
			return
		}
	}
	if t.said != "" {
		message.Parts = slices.Insert(message.Parts, 0, llm.Part{Kind: llm.PartText, Text: t.said})
	}
	r.Message = message
	if t.usage != nil {
		r.Usage = t.usage
	}
	if r.Usage != nil {
		r.Usage = new(*r.Usage)
	}
	if r.Finish == "" {
		r.Finish = llm.FinishStop
		if len(message.Calls()) > 0 {
			r.Finish = llm.FinishToolCalls
		}
	}
	t.yield(llm.Event{Response: &r}, nil)
}

// fail ends the turn with e, and with as much of a reply as there was.
func (t *turn) fail(e llm.Error) {
	if e.Response == nil && (t.said != "" || t.usage != nil) {
		e.Response = &llm.Response{Message: llm.AssistantText(t.said), Usage: t.usage}
	}
	t.yield(llm.Event{}, &e)
}

func cancelled(ctx context.Context) *llm.Error {
	return &llm.Error{Kind: llm.Cancelled, Message: ctx.Err().Error(), Err: ctx.Err()}
}
