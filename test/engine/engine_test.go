// Package engine tests the durable engine on a real store.
package engine

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

var errStop = errors.New("stopped for the test")

// start returns an engine, and a run "r" of these units that no one owns.
func start(t *testing.T, units ...string) *durable.Engine {
	s, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	redactor := redact.New()
	redactor.Add("dummy-7c1e9a40")
	e := durable.New(s, redactor)
	run, err := e.Create(t.Context(), durable.Spec{ID: "r", Kind: "test", Units: units})
	if err != nil || run.Close() != nil {
		t.Fatal("no run", err)
	}
	return e
}

// pass takes the run over and works on it. A worker that returns nil is done.
func pass(t *testing.T, e *durable.Engine, work func(context.Context, *durable.Unit) error) error {
	run, err := e.Resume(t.Context(), "r")
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	return run.Work(t.Context(), durable.Pass{}, func(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
		return durable.Verdict{State: "done"}, work(ctx, u)
	})
}

func TestStepsAreKnownByKeyNotByPlace(t *testing.T) {
	e := start(t, "u")
	var ran, got []string
	steps := func(end error, keys ...string) error {
		return pass(t, e, func(ctx context.Context, u *durable.Unit) error {
			for _, key := range keys {
				result, err := durable.Step(ctx, u, key, func(context.Context, *durable.Facts) (string, error) {
					ran = append(ran, key)
					return strings.ToUpper(key), nil
				})
				if got = append(got, result); err != nil {
					return err
				}
			}
			return end
		})
	}
	if err := steps(errStop, "a", "b"); !errors.Is(err, errStop) {
		t.Fatal(err)
	}
	if err := errors.Join(steps(nil, "c", "b", "a"), steps(nil, "d")); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(ran, []string{"a", "b", "c"}) || !slices.Equal(got, []string{"A", "B", "C", "B", "A"}) {
		t.Errorf("ran %v and got %v", ran, got)
	}
}

func TestOnceIsNotRepeatedWhenItsEndIsUnknown(t *testing.T) {
	e, sent := start(t, "u"), 0
	send := func(ctx context.Context, u *durable.Unit) error {
		_, err := durable.Once(ctx, u, "mail", func(context.Context, *durable.Facts) (bool, error) { sent++; return false, errStop })
		return err
	}
	first, second := pass(t, e, send), pass(t, e, send)
	if !errors.Is(first, errStop) || !errors.Is(second, durable.ErrIndeterminate) || sent != 1 {
		t.Errorf("%v, then %v, with %d sent", first, second, sent)
	}
}

func TestStaleOwnerIsFenced(t *testing.T) {
	e := start(t, "u")
	stale, err := e.Resume(t.Context(), "r")
	if err != nil || stale.Close() != nil {
		t.Fatal("no run", err)
	}
	if err := pass(t, e, func(context.Context, *durable.Unit) error { return nil }); err != nil {
		t.Fatal(err)
	}
	err = stale.Work(t.Context(), durable.Pass{}, func(context.Context, *durable.Unit) (durable.Verdict, error) {
		t.Error("the stale owner did work")
		return durable.Verdict{State: "stale"}, nil
	})
	if _, fenced := errors.AsType[*store.FencedError](err); !fenced {
		t.Error(err)
	}
}

func TestEventsCommitWithTheirStepAndAreRedacted(t *testing.T) {
	e := start(t, "u")
	note := func(text string, end error) error {
		return pass(t, e, func(ctx context.Context, u *durable.Unit) error {
			_, err := durable.Step(ctx, u, "s", func(_ context.Context, f *durable.Facts) (bool, error) {
				f.Emit(0, "test:note", map[string]any{"text": text})
				return true, end
			})
			return err
		})
	}
	if err := errors.Join(note("undone", errStop), note("kept dummy-7c1e9a40", nil)); !errors.Is(err, errStop) {
		t.Fatal(err)
	}
	var all []byte
	for line, err := range e.Events(t.Context(), "r") {
		if all = append(all, line...); err != nil {
			t.Fatal(err)
		}
	}
	if text := string(all); !strings.Contains(text, "kept") || strings.Contains(text, "undone") || strings.Contains(text, "7c1e9a40") {
		t.Error(text)
	}
}

func TestCancelOfAnIdleRunIsFinal(t *testing.T) {
	e := start(t, "a", "b")
	if ended, err := e.Cancel(t.Context(), "r", "not needed", "a"); err != nil || len(ended) != 1 || !ended[0].Cancelled {
		t.Fatalf("%+v, %v", ended, err)
	}
	var ran []string
	if err := pass(t, e, func(_ context.Context, u *durable.Unit) error { ran = append(ran, u.ID); return nil }); err != nil || !slices.Equal(ran, []string{"b"}) {
		t.Errorf("ran %v: %v", ran, err)
	}
}

func TestAnEventAtItsLimitIsStoredAndOnePastItIsNamed(t *testing.T) {
	e := start(t, "u")
	full := strings.Repeat("x", event.MaxPayloadBytes-len(`{"text":""}`))
	note := func(text string) error {
		return pass(t, e, func(_ context.Context, u *durable.Unit) error {
			return u.Commit(func(f *durable.Facts) { f.Emit(0, "test:note", map[string]any{"text": text}) })
		})
	}
	if err := note(full + "x"); err == nil || !strings.Contains(err.Error(), "test:note") || !strings.Contains(err.Error(), "16384") {
		t.Errorf("past the limit: %.300v", err)
	}
	if err := note(full); err != nil {
		t.Fatal(err)
	}
	stored := 0
	for line, err := range e.Events(t.Context(), "r") {
		if stored += strings.Count(string(line), `"`+full+`"`); err != nil {
			t.Fatal(err)
		}
	}
	if stored != 1 {
		t.Errorf("the event was stored %d times", stored)
	}
}
