package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// grace is how long a tool that was told to stop is waited for, so that one
// which was about to finish is not reported as unknown.
const grace = 250 * time.Millisecond

// task is one call of a round that has no result yet.
type task struct {
	index int
	key   string
	call  *llm.ToolCall
	// Either the tool runs, or the model gets the refusal, or the call waits.
	tool    *offered
	refusal string
	waits   bool
}

func (t *task) serial() bool { return t.tool != nil && t.tool.serial }

// callKey names a call of the open round in a journal.
func (t *turn) callKey(i int) string { return t.key(t.steps) + "." + strconv.Itoa(i+1) }

// runRound gives each call of the open round its result. The round stays open
// if some wait for approval.
func (l *loop) runRound(ctx context.Context) error {
	tasks, err := l.plan(ctx)
	if err != nil {
		return err
	}
	for len(tasks) > 0 {
		n := 1
		for n < len(tasks) && !tasks[0].serial() && !tasks[n].serial() {
			n++
		}
		waits, err := l.runTogether(ctx, tasks[:n])
		if err != nil || waits { // What comes after a waiting call may depend on it.
			return err
		}
		tasks = tasks[n:]
	}
	l.turn.closeRound()
	return nil
}

// plan checks every call before any runs, so that a person is asked once for
// the whole round.
func (l *loop) plan(ctx context.Context) ([]task, error) {
	t := l.turn
	tasks := make([]task, 0, len(t.round.calls))
	for i, call := range t.round.calls {
		key := t.callKey(i)
		if t.round.results[i] == nil && l.session.inside != nil {
			if err := t.recall(l.unit.Past(), l.session.prefix, i); err != nil {
				return nil, err
			}
		}
		if t.round.results[i] != nil {
			continue
		}
		next := task{index: i, key: key, call: call}
		if next.tool, next.refusal = l.tools.admit(call); next.tool != nil {
			if err := l.gate(ctx, &next); err != nil {
				return nil, err
			}
		}
		tasks = append(tasks, next)
	}
	return tasks, nil
}

func (l *loop) runTogether(ctx context.Context, tasks []task) (waits bool, err error) {
	if len(tasks) == 1 && !tasks[0].waits {
		return false, l.runTask(ctx, &tasks[0])
	}
	var running sync.WaitGroup
	slots, errs := make(chan struct{}, l.cfg.MaxParallel), make([]error, len(tasks))
	for i := range tasks {
		if tasks[i].waits {
			waits = true
			continue
		}
		slots <- struct{}{}
		running.Go(func() {
			errs[i] = l.runTask(ctx, &tasks[i])
			<-slots
		})
	}
	running.Wait()
	return waits, cmp.Or(errs...)
}

// runTask settles one call. With an error the call has no result.
func (l *loop) runTask(ctx context.Context, t *task) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	began := time.Now()
	e := Event{Type: ToolCall, Tool: t.call.Name, CallID: t.call.ID, Text: cmp.Or(t.call.Broken, string(t.call.Arguments))}
	l.emit(ctx, e)
	out, err := l.resultOf(ctx, t)
	e.Type, e.Text, e.Duration = ToolResult, "", time.Since(began)
	switch {
	case err != nil:
		e.Error = err.Error()
	case out.Failed:
		e.Error = out.Text
	default:
		e.Text = out.Text
	}
	if err == nil {
		l.turn.settle(t.index, out)
	}
	l.emit(ctx, e)
	return err
}

func (l *loop) resultOf(ctx context.Context, t *task) (*output, error) {
	begun := &l.turn.round.begun[t.index]
	invoke := func() (*output, error) { return l.invoke(ctx, t) }
	tell := func(text string) (*output, error) {
		return record(ctx, l, t.key, func() (*output, error) { return l.clean(failure("%s", text)), nil })
	}
	if *begun {
		l.emit(ctx, Event{Type: ToolInterrupted, Tool: t.call.Name, CallID: t.call.ID})
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case *begun && t.refusal == "" && t.tool.repeatable:
		return record(ctx, l, t.key, invoke)
	case *begun:
		return tell(interrupted)
	case t.refusal != "":
		return tell(t.refusal)
	case l.unit == nil:
		*begun = true
		return invoke()
	}
	return durable.Once(ctx, l.unit, l.session.prefix+t.key, func(context.Context, *durable.Facts) (*output, error) {
		*begun = true
		return invoke()
	})
}

// invoke runs a tool in a goroutine of its own, so that one which ignores its
// context can be left behind. With an error its outcome is unknown.
func (l *loop) invoke(ctx context.Context, t *task) (*output, error) {
	tool := t.tool
	limit := cmp.Or(tool.Timeout, l.cfg.ToolTimeout)
	info := CallInfo{Session: l.session.id, ID: t.call.ID, Key: l.session.id + "/" + t.key, User: l.session.User}
	limited, stop := context.WithTimeout(context.WithValue(ctx, callKey{}, info), limit)
	defer stop()

	type ended struct {
		text  string
		state []byte
		err   error
	}
	done := make(chan ended, 1)
	var state []byte
	if tool.stateType != nil {
		state = l.turn.history.states[tool.plugin]
	}
	go func() {
		end := ended{err: errors.New("it ended its goroutine")}
		defer func() {
			if cause := recover(); cause != nil {
				end.err = fmt.Errorf("it panicked: %v", cause)
			}
			done <- end
		}()
		end.text, end.state, end.err = tool.run(limited, t.call.Arguments, state)
	}()

	var end ended
	select {
	case end = <-done:
	case <-limited.Done():
		select {
		case end = <-done:
		case <-time.After(grace):
			end.err = limited.Err()
		}
	}
	abort, aborted := errors.AsType[abortError](end.err)
	switch {
	case end.err == nil:
		out := &output{Text: end.text}
		if !bytes.Equal(end.state, state) {
			out.Plugin, out.State = tool.plugin, end.state
		}
		return l.clean(out), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case aborted:
		return nil, fmt.Errorf("tool %s: %w", tool.Name, l.redactor.Error(abort.error))
	case limited.Err() != nil:
		return failure("Tool %s did not finish within %s and was cancelled. Its outcome is unknown: it may have taken effect.", tool.Name, limit), nil
	}
	return l.clean(failure("Tool %s failed: %v", tool.Name, end.err)), nil
}

// CallInfo is what a tool can learn about the call that it serves.
type CallInfo struct {
	Session string
	// ID is the model's name for the call, as in events. Some models use one again.
	ID string
	// Key is the session's id and the call's place in it. No other call of the session
	// has it, and a repeat of this one does, so it serves as an idempotency key.
	Key string
	// User is the session's [Session.User].
	User any
}

type callKey struct{}

// Call returns the call that a tool's context belongs to.
func Call(ctx context.Context) CallInfo {
	info, _ := ctx.Value(callKey{}).(CallInfo)
	return info
}
