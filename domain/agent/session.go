package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"sync"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Session is one conversation. It does one thing at a time: meanwhile its other
// methods fail with [ErrBusy], in any process. It holds nothing open between
// turns, so it needs no closing.
type Session struct {
	// User is any value, for [Prompter] plugins and for tools. It is not stored.
	User any

	agent *Agent
	id    string
	// inside is the unit that the session runs in, if it is somebody else's,
	// and prefix starts its keys there.
	inside *durable.Unit
	prefix string

	busy sync.Mutex
	// A stored session has these in its store instead.
	history history
	account *budget.Account
	asked   map[string]*interrupt.Interrupt
}

// Session returns a session. If the agent has a store, it is the one stored
// under id, which its first prompt creates. Otherwise it is new, and lasts as
// long as the value. An empty id means a random one.
func (a *Agent) Session(id string) *Session {
	if id == "" {
		id = strings.ToLower(rand.Text()[:16])
	}
	return &Session{agent: a, id: id, account: budget.NewAccount(a.cfg.limit(), budget.Cost{})}
}

// SessionIn returns a session whose calls and tools are steps of u, with keys
// that start with prefix and a slash. Each time the unit's worker runs, it makes
// the session anew and sends the same prompts: what was done is then served from
// the journal. Approvals are questions of the run, for [durable.Engine.Decide].
//
// If a result's Stop is not [Stop.Settled], the worker returns the error.
func (a *Agent) SessionIn(u *durable.Unit, prefix string) *Session {
	return &Session{agent: a, id: u.RunID() + "/" + u.ID + "/" + prefix, inside: u, prefix: prefix + "/"}
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

func (s *Session) stored() bool { return s.agent.engine != nil && s.inside == nil }

// Input is a prompt with all that can go with it.
type Input struct {
	Text   string
	Images []*llm.Image
	// Schema, if set, makes the answer JSON that satisfies it. One that does not
	// is asked for again, twice at most.
	Schema *schema.Schema
}

// Query runs one turn: the prompt, any rounds of tool calls, and the answer. The
// result is never nil, and the error is nil only if its Stop is [Answered].
//
// A turn that stops short is taken up again by [Session.Resume], or by the same
// prompt. Any other prompt leaves it behind, unless it waits for approval.
func (s *Session) Query(ctx context.Context, prompt string) (*Result, error) {
	return s.Send(ctx, Input{Text: prompt})
}

// Send is [Session.Query] for a prompt with images or a schema.
func (s *Session) Send(ctx context.Context, in Input) (*Result, error) { return s.run(ctx, &in, nil) }

// Stream is [Session.Query] as it happens. The result is in the [TurnEnd] event,
// and any error comes last. Leaving the loop cancels the turn.
func (s *Session) Stream(ctx context.Context, prompt string) iter.Seq2[Event, error] {
	return stream(ctx, func(ctx context.Context, listen func(Event)) (*Result, error) {
		return s.run(ctx, &Input{Text: prompt}, listen)
	})
}

// Resume goes on with the latest turn after an approval, a failure, a cancel or
// a crash. No finished tool runs again. If the turn was done, it returns its result.
func (s *Session) Resume(ctx context.Context) (*Result, error) { return s.run(ctx, nil, nil) }

// StreamResume is [Session.Resume] as it happens.
func (s *Session) StreamResume(ctx context.Context) iter.Seq2[Event, error] {
	return stream(ctx, func(ctx context.Context, listen func(Event)) (*Result, error) { return s.run(ctx, nil, listen) })
}

// QueryAs is [Session.Query] for an answer of type T.
func QueryAs[T any](ctx context.Context, s *Session, prompt string) (answer T, res *Result, err error) {
	want, err := schema.For[T]()
	if err != nil {
		return answer, &Result{Stop: Aborted}, err
	}
	if res, err = s.Send(ctx, Input{Text: prompt, Schema: want}); err != nil {
		return answer, res, err
	}
	if err := json.Unmarshal(res.Structured, &answer); err != nil {
		res.Stop = Invalid
		return answer, res, fmt.Errorf("the answer is no %T: %w", answer, err)
	}
	return answer, res, nil
}

// Transcript returns the whole conversation, whatever the model is still shown
// of it. The messages must not be changed.
func (s *Session) Transcript(ctx context.Context) (messages []*llm.Message, err error) {
	err = s.read(ctx, func(h *history) error {
		messages = h.snapshot()
		return nil
	})
	return messages, err
}

// Unfinished reports whether the latest turn stopped short of an answer.
func (s *Session) Unfinished(ctx context.Context) (unfinished bool, err error) {
	err = s.read(ctx, func(h *history) error {
		unfinished = h.latest != nil && !h.latest.done
		return nil
	})
	return unfinished, err
}

// IsUnfinished is [Session.Unfinished] for those who have a session's store and not its agent.
func IsUnfinished(ctx context.Context, engine *durable.Engine, id string) (bool, error) {
	return (&Agent{engine: engine}).Session(id).Unfinished(ctx)
}

// read looks at the history. A stored one can be read during a turn.
func (s *Session) read(ctx context.Context, look func(*history) error) error {
	if s.stored() {
		past, err := durable.ReadPast(ctx, s.agent.engine.Store(), s.id, sessionUnit)
		if err != nil {
			return err
		}
		h, err := restore(&past)
		if err != nil {
			return err
		}
		return look(h)
	}
	if !s.busy.TryLock() {
		return ErrBusy
	}
	defer s.busy.Unlock()
	return look(&s.history)
}

// run makes one pass over a turn: a new turn for in, or the latest if in is nil.
func (s *Session) run(ctx context.Context, in *Input, listen func(Event)) (res *Result, err error) {
	l := &loop{Agent: s.agent, session: s, unit: s.inside, listen: listen}
	switch {
	case in != nil && strings.TrimSpace(in.Text) == "" && len(in.Images) == 0:
		err = errors.New("the prompt is empty")
	case !s.busy.TryLock():
		err = ErrBusy
	default:
		defer s.busy.Unlock()
		if s.stored() {
			res, err = l.runStored(ctx, in)
		} else {
			res, err = l.start(ctx, &s.history, in)
		}
	}
	if res == nil && ctx.Err() != nil {
		return &Result{Stop: Cancelled}, context.Cause(ctx)
	}
	if res == nil {
		res = &Result{Stop: Aborted}
	}
	return res, err
}

// start picks the turn and runs it. With no result, none ran.
func (l *loop) start(ctx context.Context, h *history, in *Input) (_ *Result, err error) {
	l.turn = h.latest
	if in == nil && l.turn == nil {
		return nil, ErrNoTurn
	}
	if in != nil {
		next := opening{Prompt: l.message(in), Depth: l.cfg.MaxDepth, Calls: l.cfg.MaxCalls}
		if l.schema = in.Schema; in.Schema != nil {
			next.Schema = in.Schema.Raw()
		}
		if t := l.turn; t == nil || t.done || !t.same(next) {
			if waiting, err := l.session.pending(ctx, h); err != nil {
				return nil, err
			} else if len(waiting) > 0 {
				return &Result{Stop: Waiting, Approvals: waiting}, fmt.Errorf("the last turn is not over: %w", ErrWaiting)
			}
			if l.turn, err = l.open(ctx, h, next); err != nil {
				return nil, err
			}
		}
	} else if l.turn.Schema != nil {
		if l.schema, err = schema.Compile(l.turn.Schema); err != nil {
			return nil, err
		}
	}
	return l.run(ctx)
}

// open begins a turn. Inside a unit the worker knows its prompts, so only a
// stored session has to record them.
func (l *loop) open(ctx context.Context, h *history, next opening) (*turn, error) {
	if l.session.stored() {
		if _, err := record(ctx, l, h.nextKey(), func() (opening, error) { return next, nil }); err != nil {
			return nil, err
		}
	}
	return h.begin(next), nil
}

// message leaves out our own keys, which belong neither in a store nor with another host.
func (a *Agent) message(in *Input) *llm.Message {
	m := &llm.Message{Role: llm.RoleUser}
	if in.Text != "" {
		m = llm.UserText(strings.ToValidUTF8(a.redactor.Known(in.Text), "\uFFFD"))
	}
	for _, image := range in.Images {
		m.Parts = append(m.Parts, llm.Part{Kind: llm.PartImage, Image: image})
	}
	return m
}

func (o *opening) same(other opening) bool {
	mine, _ := durable.Encode(o.Schema) // As a journal gives it back.
	theirs, _ := durable.Encode(other.Schema)
	return string(mine) == string(theirs) && reflect.DeepEqual(o.Prompt.Parts, other.Prompt.Parts)
}
