package council

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// The events that a council adds to the engine's.
const (
	runCreated     = Kind + ":run-created"
	runError       = Kind + ":run-error"
	agentStarted   = Kind + ":agent-started"
	agentCompleted = Kind + ":agent-completed"
	agentFailed    = Kind + ":agent-failed"
	toolStarted    = Kind + ":tool-started"
	toolCompleted  = Kind + ":tool-completed"
	command        = Kind + ":command"
	verification   = Kind + ":verification"
	artifact       = Kind + ":artifact"
)

// Event is one line of events.jsonl, redacted.
type Event struct {
	SchemaVersion int            `json:"schemaVersion"`
	ID            string         `json:"eventId"`
	Sequence      int            `json:"sequence"`
	Run           string         `json:"runId"`
	At            time.Time      `json:"createdAt"`
	Type          string         `json:"type"`
	Agent         string         `json:"agentId,omitempty"`
	Text          string         `json:"text,omitempty"`
	Status        Status         `json:"status,omitempty"`
	Approval      *Approval      `json:"approval,omitempty"`
	Data          map[string]any `json:"data,omitempty"`
}

// envelope is what is needed of an event in the store.
type envelope struct {
	Name     string    `json:"event"`
	At       time.Time `json:"at"`
	Identity struct {
		Attempt string `json:"attempt_id"`
	} `json:"identity"`
	Payload map[string]any `json:"payload"`
}

// take removes a text from the payload and returns it.
func (e *envelope) take(name string) string {
	text, _ := e.Payload[name].(string)
	delete(e.Payload, name)
	return text
}

func (s *session) readEvents(ctx context.Context) (all []envelope, err error) {
	for line, err := range s.Engine.Events(ctx, s.id) {
		var e envelope
		if err == nil {
			err = json.Unmarshal(line, &e)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	return all, nil
}

// projection turns the store's events into those of events.jsonl.
type projection struct {
	*session
	run *Run
	// calls are the run's attempts with their places in the journal.
	calls   []Attempt
	skipped map[string][]any
	at      time.Time
}

func (s *session) project(run *Run, calls []Attempt, stored []envelope) {
	p := projection{session: s, run: run, calls: calls, skipped: map[string][]any{}}
	for i := range stored {
		if p.at, run.UpdatedAt = stored[i].At, stored[i].At; !p.take(&stored[i]) {
			break
		}
	}
}

// take reports false at a call in flight: its line comes before any later one, and
// a line's number must never change.
func (p *projection) take(e *envelope) bool {
	switch e.Name {
	case runCreated:
		e.Payload["sequence"] = p.Workflow.Sequence
		p.add(Event{Type: "run_started", Text: p.run.Goal, Data: e.Payload})
	case event.DispatchSelected:
		return p.selected(e)
	case event.Interrupt:
		p.gate(e)
	case event.Terminal:
		end := Event{Type: "run_status_changed", Status: Status(e.take("state")), Text: e.take("reason")}
		if end.Status == Complete {
			end.Type = "run_completed"
		}
		p.add(end)
	case runError:
		p.add(Event{Type: "run_error", Status: Failed, Text: e.take("text")})
	case agentStarted:
		id := e.take("agent")
		if from := e.take("from"); from != "" {
			p.add(Event{Type: "handoff", Agent: id, Data: map[string]any{"from": from, "to": id}})
		}
		p.skipped[id], _ = e.Payload["skipped"].([]any)
		p.add(Event{Type: "agent_started", Agent: id, Status: Running})
	default:
		if name, ours := strings.CutPrefix(e.Name, Kind+":"); ours {
			p.add(Event{Type: strings.ReplaceAll(name, "-", "_"), Agent: e.take("agent"), Text: e.take("text"), Data: e.Payload})
		}
	}
	return true
}

// selected adds a line for each call that was decided, with all that was tried for it.
func (p *projection) selected(e *envelope) bool {
	at := slices.IndexFunc(p.calls, func(a Attempt) bool { return strconv.Itoa(a.no) == e.Identity.Attempt })
	if at < 0 || !p.calls[at].last {
		return at < 0 || p.calls[at].Outcome != "running"
	}
	id := p.calls[at].Agent
	attempts := slices.Clone(p.skipped[id])
	for _, a := range p.calls[:at+1] {
		if a.call == p.calls[at].call {
			attempts = append(attempts, a.Selection)
		}
	}
	p.add(Event{Type: "provider_selected", Agent: id, Data: map[string]any{"alias": p.Agents[id].Alias, "attempts": attempts}})
	return true
}

func (p *projection) gate(e *envelope) {
	id := e.take("interrupt_id")
	at := slices.IndexFunc(p.run.Approvals, func(a Approval) bool { return a.ID == id })
	if at < 0 {
		return
	}
	a := p.run.Approvals[at]
	if e.take("phase") != event.PhaseRequested {
		p.add(Event{Type: "approval_decided", Approval: &a})
		return
	}
	asked := Approval{ID: a.ID, Run: a.Run, Risk: a.Risk, Title: a.Title, Detail: a.Detail, RequestedAt: a.RequestedAt, Tree: a.Tree}
	p.add(Event{Type: "approval_requested", Status: Awaiting, Approval: &asked})
}

func (p *projection) add(e Event) {
	e.SchemaVersion, e.Sequence, e.Run, e.At = 1, len(p.run.Events)+1, p.id, p.at
	// A UUID of version 8, made from its place, so that every reading gives the same one.
	id := sha256.Sum256([]byte(key(p.id, e.Sequence)))
	id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80
	e.ID = fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
	if e.Text = p.Redactor.String(e.Text); e.Data != nil {
		e.Data, _ = p.Redactor.Value(e.Data).(map[string]any)
	}
	p.run.Events = append(p.run.Events, e)
}

// narrate tells the pass what has just been recorded.
func (s *session) narrate(facts store.Facts) {
	for _, e := range facts.Events {
		who, _ := e.Payload["agent"].(string)
		text, _ := e.Payload["text"].(string)
		switch e.Name {
		case agentStarted:
			s.pass.Progress(who + " is at work")
		case agentCompleted, agentFailed:
			s.pass.Progress(who + ": " + text)
		case command:
			s.pass.Progress(fmt.Sprintf("$ %s (%s)", text, e.Payload["ended"]))
		case verification:
			s.pass.Progress("verify: " + text)
		}
	}
}
