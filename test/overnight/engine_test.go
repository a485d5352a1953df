package overnight

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

// engines returns two engines on one store, which stand for two processes, and
// a run "r" that the first owns.
func engines(t *testing.T, units ...string) (owner, other *durable.Engine, run *durable.Run) {
	path := filepath.Join(t.TempDir(), "store.db")
	open := func() *durable.Engine {
		s := must(sqlite.Open(t.Context(), path))(t)
		t.Cleanup(func() { _ = s.Close() })
		return durable.New(s, redact.New())
	}
	owner, other = open(), open()
	run = must(owner.Create(t.Context(), durable.Spec{ID: "r", Kind: "test", Units: units}))(t)
	t.Cleanup(func() {
		_ = run.Close()
		var stream event.Stream
		for line, err := range other.Events(context.WithoutCancel(t.Context()), "r") {
			ok(t, err)
			ok(t, stream.Add(must(event.Parse(line))(t)))
		}
	})
	return owner, other, run
}

func colour() durable.Question {
	return durable.Question{Key: "colour", Request: interrupt.Request{
		Kind: "pick", RequestSchema: json.RawMessage(`{"enum": ["red", "<blue>"]}`), Payload: json.RawMessage(`{"for": "<logo>"}`),
	}}
}

func answer(input string) durable.Decision {
	return durable.Decision{Decision: interrupt.Decision{Action: interrupt.Answer, Input: json.RawMessage(input)}, By: "tester"}
}

// asker ends its unit with the outcome as its state, and the answer as its reason.
func asker(q durable.Question) durable.Worker {
	return func(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
		i, err := u.Ask(ctx, q)
		if err != nil {
			return durable.Verdict{}, err
		}
		return durable.Verdict{State: string(i.Resolution.Outcome), Reason: string(i.Resolution.Input)}, nil
	}
}

func wantUnit(t *testing.T, e *durable.Engine, want string) {
	t.Helper()
	u := must(e.Store().Units(t.Context(), "r"))(t)[0]
	if got := u.State + " " + u.Reason; got != want {
		t.Errorf("the unit is %q, want %q", got, want)
	}
}

func onlyQuestion(t *testing.T, e *durable.Engine) string {
	t.Helper()
	open := must(e.Unanswered(t.Context(), ""))(t)
	if len(open) != 1 {
		t.Fatalf("%d questions are open, want 1", len(open))
	}
	return open[0].ID
}

func TestDecisionOutlivesItsProcess(t *testing.T) {
	owner, other, run := engines(t, "u")
	ctx := t.Context()
	for range 2 {
		ok(t, run.Work(ctx, durable.Pass{}, asker(colour())))
		if run.Status != store.Waiting {
			t.Fatalf("the run is %s", run.Status)
		}
		ok(t, run.Close())
		run = must(owner.Resume(ctx, "r"))(t)
	}
	ok(t, run.Close())
	id := onlyQuestion(t, other)

	for _, tc := range []struct {
		input   string
		changed bool
		err     error
	}{{`"green"`, false, interrupt.ErrInput}, {`"<blue>"`, true, nil}, {` "<blue>" `, false, nil}, {`"red"`, false, interrupt.ErrConflict}} {
		if _, changed, err := other.Decide(ctx, "r", id, answer(tc.input)); changed != tc.changed || !errors.Is(err, tc.err) {
			t.Errorf("Decide(%s) = %v, %v; want %v, %v", tc.input, changed, err, tc.changed, tc.err)
		}
	}
	if by := must(owner.Interrupt(ctx, "r", id))(t).By; by != "tester" {
		t.Errorf("decided by %q", by)
	}

	run = must(owner.Resume(ctx, "r"))(t)
	defer run.Close()
	wider := colour()
	wider.Request.Payload = json.RawMessage(`{"for": "everything"}`)
	if err := run.Work(ctx, durable.Pass{}, asker(wider)); !errors.Is(err, durable.ErrChanged) {
		t.Errorf("the decision served another request: %v", err)
	}
	ok(t, run.Work(ctx, durable.Pass{}, asker(colour())))
	wantUnit(t, other, `answered "<blue>"`)
}

func TestLiveOwnerTakesUpADecision(t *testing.T) {
	_, other, run := engines(t, "asks", "needs it", "busy")
	freed := make(chan struct{})
	ok(t, run.Work(t.Context(), durable.Pass{Parallel: 2, Needs: map[string][]string{"needs it": {"asks"}}},
		func(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
			switch u.ID {
			case "asks":
				return asker(colour())(ctx, u)
			case "needs it":
				close(freed)
				return durable.Verdict{State: run.Unit("asks").State}, nil
			}
			clitest.Eventually(t, "the unit waits", func() bool { return run.Unit("asks").State == durable.Waiting })
			_, _, err := other.Decide(ctx, "r", onlyQuestion(t, other), answer(`"red"`))
			<-freed
			return durable.Verdict{State: "done"}, err
		}))
	if got := run.Unit("needs it").State; run.Status != store.Completed || got != "answered" {
		t.Errorf("the run is %s, and the later unit saw %q", run.Status, got)
	}
}

func TestOutcomesThatEndAUnit(t *testing.T) {
	reject := durable.Decision{Decision: interrupt.Decision{Action: interrupt.Reject, Reason: "no"}}
	q := colour()
	q.IfRejected, q.IfExpired = "refused", "late"
	waiting := func(t *testing.T, q durable.Question) (*durable.Engine, string) {
		_, other, run := engines(t, "u")
		ok(t, run.Work(t.Context(), durable.Pass{}, asker(q)))
		ok(t, run.Close())
		return other, must(durable.Interrupts(t.Context(), other.Store(), "r"))(t)[0].ID
	}
	t.Run("rejected", func(t *testing.T) {
		e, id := waiting(t, q)
		_, _, err := e.Decide(t.Context(), "r", id, reject)
		ok(t, err)
		wantUnit(t, e, "refused no")
	})
	t.Run("expired", func(t *testing.T) {
		q := q
		q.Request.ExpiresInSeconds = 1
		e, id := waiting(t, q)
		time.Sleep(time.Second)
		if _, _, err := e.Decide(t.Context(), "r", id, answer(`"red"`)); !errors.Is(err, interrupt.ErrExpired) {
			t.Errorf("Decide() = %v", err)
		}
		wantUnit(t, e, "late its pick request expired")
	})
	t.Run("cancelled", func(t *testing.T) {
		e, id := waiting(t, q)
		must(e.Cancel(t.Context(), "r", "stop"))(t)
		if _, _, err := e.Decide(t.Context(), "r", id, answer(`"red"`)); !errors.Is(err, interrupt.ErrConflict) {
			t.Errorf("Decide() = %v", err)
		}
		if open := must(e.Unanswered(t.Context(), "r"))(t); len(open) > 0 {
			t.Error("the question is still open")
		}
	})
	t.Run("granted in advance", func(t *testing.T) {
		q := q
		q.Granted = new(answer(`"red"`))
		e, _ := waiting(t, q)
		wantUnit(t, e, `answered "red"`)
	})
}

func TestOneOfManyDecisionsStands(t *testing.T) {
	owner, other, run := engines(t, "u")
	ok(t, run.Work(t.Context(), durable.Pass{}, asker(colour())))
	id := onlyQuestion(t, other)
	var recorded, conflicts atomic.Int32
	var wg sync.WaitGroup
	for n := range 8 {
		wg.Go(func() {
			_, changed, err := []*durable.Engine{owner, other}[n%2].Decide(t.Context(), "r", id, answer([]string{`"red"`, `"<blue>"`}[n/4]))
			if changed {
				recorded.Add(1)
			} else if errors.Is(err, interrupt.ErrConflict) {
				conflicts.Add(1)
			}
		})
	}
	wg.Wait()
	if recorded.Load() != 1 || conflicts.Load() != 4 {
		t.Errorf("%d recorded and %d conflicts, want 1 and 4", recorded.Load(), conflicts.Load())
	}
}

func TestUnitsStartAfterThoseTheyNeed(t *testing.T) {
	var ids []string
	needs := map[string][]string{}
	for n := range 60 {
		ids = append(ids, fmt.Sprint(n))
		for _, later := range []int{n + 7, 2*n + 1} {
			if later < 60 {
				needs[ids[n]] = append(needs[ids[n]], fmt.Sprint(later))
			}
		}
	}
	_, _, run := engines(t, ids...)
	var ran atomic.Int32
	ok(t, run.Work(t.Context(), durable.Pass{Parallel: 5, Needs: needs}, func(_ context.Context, u *durable.Unit) (durable.Verdict, error) {
		ran.Add(1)
		if slices.ContainsFunc(needs[u.ID], func(id string) bool { return run.Unit(id).State != "done" }) {
			t.Errorf("%s started too soon", u.ID)
		}
		return durable.Verdict{State: "done"}, nil
	}))
	if run.Status != store.Completed || ran.Load() != 60 {
		t.Errorf("the run is %s after %d units", run.Status, ran.Load())
	}
}
