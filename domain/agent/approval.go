package agent

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// ApprovalKind is the kind of the interrupt that asks about a tool call. Its
// payload has "tool", "arguments" (redacted, and clipped at 8 KiB) and
// "arguments_sha256". An answer with no input approves.
const ApprovalKind = "tool-approval"

// Approval is a tool call that waits for a person.
type Approval struct {
	// ID stands for this call of this session with exactly these arguments. A
	// decision on it is good for nothing else.
	ID        string          `json:"id"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

// Approve lets a waiting call run, once, at the next [Session.Resume]. To say so
// twice is no error. To contradict an earlier decision is [interrupt.ErrConflict],
// and an unknown id is [durable.ErrNoInterrupt].
func (s *Session) Approve(ctx context.Context, id string) error {
	return s.decide(ctx, id, interrupt.Decision{Action: interrupt.Answer})
}

// Reject refuses a waiting call. The model is told so, with any reason.
func (s *Session) Reject(ctx context.Context, id, reason string) error {
	return s.decide(ctx, id, interrupt.Decision{Action: interrupt.Reject, Reason: reason})
}

func (s *Session) decide(ctx context.Context, id string, d interrupt.Decision) error {
	switch {
	case s.inside != nil:
		return errors.New("the approvals of a session inside a unit are decided through its run")
	case s.stored():
		i, err := s.agent.engine.Interrupt(ctx, s.id, id)
		if err == nil && i.Unit != sessionUnit {
			return fmt.Errorf("%s is not a session: %w", s.id, durable.ErrNoInterrupt)
		}
		_, _, err = s.agent.engine.Decide(ctx, s.id, id, durable.Decision{Decision: d})
		return err
	}
	return s.read(ctx, func(*history) error {
		if s.asked[id] == nil {
			return fmt.Errorf("session %s: %w: %q", s.id, durable.ErrNoInterrupt, id)
		}
		_, err := s.asked[id].Resolve(d, time.Now(), schema.CheckSubset)
		return err
	})
}

// Approvals returns the calls that wait for a decision.
func (s *Session) Approvals(ctx context.Context) (waiting []Approval, err error) {
	err = s.read(ctx, func(h *history) (err error) {
		waiting, err = s.pending(ctx, h)
		return err
	})
	return waiting, err
}

func (s *Session) pending(ctx context.Context, h *history) (waiting []Approval, err error) {
	t := h.latest
	if t == nil || t.round == nil {
		return nil, nil
	}
	open := map[string]bool{}
	if s.stored() {
		questions, err := s.agent.engine.Unanswered(ctx, s.id)
		if err != nil {
			return nil, err
		}
		for _, q := range questions {
			open[q.ID] = true
		}
	}
	for id, i := range s.asked {
		open[id] = i.Resolution == nil
	}
	for i, call := range t.round.calls {
		if a, _ := s.approval(t.callKey(i), call); open[a.ID] && t.round.results[i] == nil {
			waiting = append(waiting, a)
		}
	}
	return waiting, nil
}

// approval returns the approval that a call would need, and its arguments' digest.
func (s *Session) approval(key string, call *llm.ToolCall) (Approval, string) {
	arguments, _ := durable.Encode(call.Arguments) // As a journal gives them back.
	digest := fmt.Sprintf("%x", sha256.Sum256(arguments))
	id := sha256.Sum256([]byte(strings.Join([]string{s.id, key, call.Name, digest}, "\x00")))
	return Approval{ID: fmt.Sprintf("%.8x", id), Tool: call.Name, Arguments: arguments}, digest
}

// gate holds back or refuses a call that needs an approval and lacks it.
func (l *loop) gate(ctx context.Context, t *task) error {
	if !t.tool.needsApproval(t.call.Arguments) && !l.wasAsked(t) {
		return nil
	}
	approval, digest := l.session.approval(t.key, t.call)
	payload, err := durable.Encode(map[string]string{
		"tool": t.call.Name, "arguments_sha256": digest,
		"arguments": clip(l.redactor.String(string(approval.Arguments)), 8<<10, 0),
	})
	if err != nil {
		return err
	}
	asked, err := l.question(ctx, durable.Question{ID: approval.ID, Key: l.session.prefix + t.key, Request: interrupt.Request{
		Schema: interrupt.RequestV1, Kind: ApprovalKind, Payload: payload,
		// An answer such as {"approved": false} must not pass for a yes.
		RequestSchema: json.RawMessage(`{"type":"null"}`),
	}})
	switch {
	case err != nil:
		return err
	case asked.Resolution == nil:
		t.waits = true
		l.turn.result.Approvals = append(l.turn.result.Approvals, approval)
		l.emit(ctx, Event{Type: ToolApproval, Tool: t.call.Name, CallID: t.call.ID, Text: string(t.call.Arguments)})
	case asked.Resolution.Outcome != interrupt.Answered:
		t.refusal = strings.TrimSpace("A person declined this call, so it was not run. " + asked.Resolution.Reason)
	}
	return nil
}

// needsApproval takes a rule that panics for a yes, so that the call neither runs
// unseen nor ends the program.
func (t *Tool) needsApproval(arguments json.RawMessage) (needs bool) {
	if t.approval == nil {
		return false
	}
	defer func() { needs = recover() != nil || needs }()
	return t.approval(arguments)
}

// wasAsked reports whether a person was asked about the call. The question, and a
// no, then stand even if the turn is resumed under a config that would not ask.
func (l *loop) wasAsked(t *task) bool {
	if l.unit == nil && l.session.asked == nil {
		return false
	}
	approval, _ := l.session.approval(t.key, t.call)
	return l.session.asked[approval.ID] != nil || l.unit != nil && l.unit.Asked(approval.ID)
}

// question puts a question, or finds it as it now stands.
func (l *loop) question(ctx context.Context, q durable.Question) (*interrupt.Interrupt, error) {
	s := l.session
	if s.asked == nil && !s.stored() {
		s.asked = map[string]*interrupt.Interrupt{}
	}
	if l.unit == nil {
		if s.asked[q.ID] == nil {
			s.asked[q.ID] = &interrupt.Interrupt{ID: q.ID, Request: q.Request, CreatedAt: time.Now()}
		}
		return s.asked[q.ID], nil
	}
	stored, err := l.unit.Ask(ctx, q)
	if stored == nil {
		return nil, err
	}
	if s.inside != nil {
		s.asked[q.ID] = &stored.Interrupt
	}
	return &stored.Interrupt, nil
}
