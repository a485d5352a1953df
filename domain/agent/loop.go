package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// loop is one pass over a turn. A turn that is resumed has several.
type loop struct {
	*Agent
	session *Session
	turn    *turn
	// unit journals the turn. It is nil in memory.
	unit   *durable.Unit
	schema *schema.Schema
	system string
	// window is the context window in tokens. A provider's refusal lowers it.
	window int

	emitting sync.Mutex
	// listen is a stream's reader, or nil.
	listen func(Event)
}

// run takes the turn as far as it goes.
func (l *loop) run(ctx context.Context) (*Result, error) {
	began := time.Now()
	l.system, l.window = l.systemPrompt(l.session.User), l.contextWindow()
	l.turn.result.Approvals = nil
	first := &l.cfg.Models[0]
	l.emit(ctx, Event{Type: TurnStart, Text: l.turn.Prompt.Text(), Model: first.Model, Provider: first.Kind, Structured: l.schema != nil})

	stop, err := l.steps(ctx)
	switch {
	case stop != "":
	case ctx.Err() != nil:
		stop, err = Cancelled, context.Cause(ctx)
	case route.NeedsFunds(err):
		stop = OutOfFunds
	case errors.Is(err, ErrTooLarge):
		stop = TooLarge
	default:
		stop = Aborted
	}
	err = l.explain(ctx, err)
	result := l.turn.result
	result.Stop = stop
	end := Event{
		Type: TurnEnd, Stop: stop, Text: result.Text, Result: &result,
		Usage: &result.Usage, Cost: result.Cost, Duration: time.Since(began),
	}
	if err != nil && stop != Waiting {
		end.Error, end.ErrorKind = err.Error(), string(stop)
	}
	l.emit(ctx, end)
	return &result, err
}

// steps alternates between tools and the model. An error with no stop came from
// outside the turn.
func (l *loop) steps(ctx context.Context) (Stop, error) {
	t, shrinks := l.turn, 0
	for !t.done {
		if t.round != nil {
			if err := l.runRound(ctx); err != nil {
				return "", err
			}
			if t.round != nil {
				return Waiting, ErrWaiting
			}
		}
		out, sent, err := l.ask(ctx)
		if err != nil {
			return "", err
		}
		stop, err := t.take(out)
		// The window was wrong. Only tries that were turned away for nothing are made again and again.
		if stop == TooLarge && l.window > 0 && (shrinks == 0 || shrinks < maxShrinks && out.Err.Unbilled) {
			l.window, shrinks = max(sent/2, 1), shrinks+1
			continue
		}
		if stop == TooLarge {
			err = fmt.Errorf("%w: %w", ErrTooLarge, err)
		}
		if shrinks = 0; stop != "" {
			return stop, err
		}
	}
	return t.ending()
}

// ask makes the turn's next model call. It also returns how many tokens of the
// window it took the call to need.
func (l *loop) ask(ctx context.Context) (*route.Outcome, int, error) {
	messages, size, err := l.view(ctx)
	if err != nil {
		return nil, 0, err
	}
	call := route.Call{Request: l.cfg.Request, Schema: l.schema}
	req := &call.Request
	req.System, req.Messages, req.Tools = l.system, messages, l.tools.schemas
	// A choice that forces a tool holds for the first reply, or the turn could not end.
	if l.turn.steps > 0 || len(req.Tools) == 0 {
		req.ToolChoice = ""
	}
	// The tools stay declared, as some providers refuse a history that names unknown ones.
	if !l.turn.mayUseTools() && len(req.Tools) > 0 {
		req.ToolChoice = llm.NoTools
	}
	if l.listen != nil {
		call.Show = func(ev llm.Event) bool {
			if ev.Text != "" {
				l.emit(ctx, Event{Type: TextDelta, Text: ev.Text})
			} else if ev.Reasoning != "" {
				l.emit(ctx, Event{Type: ReasoningDelta, Text: ev.Reasoning})
			}
			return true
		}
	}
	out, err := l.call(ctx, l.turn.key(l.turn.steps+1), call)
	return out, size, err
}

// call sends one call down the call path. The error is set if no reply decided it.
func (l *loop) call(ctx context.Context, key string, call route.Call) (*route.Outcome, error) {
	cfg := &l.cfg
	call.Models, call.Consent, call.Retry, call.Gate, call.Timeout = cfg.Models, cfg.Consent, cfg.Retry, cfg.Gate, cfg.CallTimeout
	call.Request.NoStream = call.Request.NoStream || call.Show == nil
	call.Journal = &tries{ctx: ctx, loop: l, start: Event{
		Type: CompletionStart, Messages: len(call.Request.Messages), Streamed: !call.Request.NoStream, Structured: call.Schema != nil,
	}}
	if l.unit == nil {
		call.Budget = l.session.account
		res, err := cfg.Router.Do(ctx, call)
		if err == nil || res.Err != nil && errors.Is(err, res.Err) && !route.NeedsFunds(err) {
			return &res.Outcome, nil
		}
		return nil, err
	}
	key = l.session.prefix + key
	if l.session.inside != nil { // A stored session has counted its past already.
		l.turn.countPast(l.unit.Past(), key)
	}
	attempt, err := l.unit.Call(ctx, cfg.Router, durable.Call{Call: call, Key: key})
	if err != nil {
		return nil, err
	}
	return &attempt.Outcome, nil
}

// tries turns each request of a call into events, and counts its cost.
type tries struct {
	ctx   context.Context
	loop  *loop
	start Event
}

func (t *tries) Begin(try route.Try) error {
	t.start.Model, t.start.Provider = try.Model, try.Kind
	t.loop.emit(t.ctx, t.start)
	return nil
}

func (t *tries) End(out route.Outcome) error {
	t.loop.turn.result.count(&out)
	e := Event{Type: CompletionEnd, Model: out.Model, Provider: out.Kind, Cost: out.Cost, Duration: out.Wall}
	if out.Response != nil {
		e.Served, e.Finish, e.Usage = out.Response.Model, out.Response.Finish, out.Response.Usage
	}
	if out.Err != nil {
		e.Error, e.ErrorKind = out.Err.Error(), string(out.Err.Kind)
	}
	t.loop.emit(t.ctx, e)
	return nil
}

// record does something whose result is journaled, if there is a journal.
func record[T any](ctx context.Context, l *loop, key string, do func() (T, error)) (T, error) {
	if l.unit == nil {
		return do()
	}
	return durable.Step(ctx, l.unit, l.session.prefix+key, func(context.Context, *durable.Facts) (T, error) { return do() })
}
