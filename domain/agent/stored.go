package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// RunKind is the kind of run that holds a stored session.
const RunKind = "chat"

// sessionUnit is that run's one unit, which waits between turns and never ends.
const sessionUnit = "chat"

// runStored owns the session's run for the length of one pass.
func (l *loop) runStored(ctx context.Context, in *Input) (res *Result, err error) {
	run, err := l.claim(ctx, in != nil)
	if err != nil {
		return nil, err
	}
	run.Cap = cmp.Or(l.cfg.Budget, run.Cap)
	ran, last, rest := false, l.cfg.Recent.take(run.ID, l.viewLimits()), durable.Verdict{State: durable.Waiting}
	failure := run.WorkFrom(ctx, last.end, func(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
		if !ran { // A decision that comes in meanwhile is for the next pass.
			ran, l.unit = true, u
			h := last.history
			if !run.EndsAt(last.end) {
				h, err = restore(u.Past())
			}
			if err == nil {
				res, err = l.start(ctx, h, in)
			}
			if res != nil {
				rest.Reason = stopReason(res, err)
			}
			if res != nil && h.latest.done {
				l.cfg.Recent.put(kept{run.ID, h, u.Bookmark(), l.viewLimits()})
			}
		}
		return rest, nil
	})
	// By now the turn's outcome is stored, and a failure to tidy up cannot change it.
	if failure = errors.Join(failure, run.Close()); !ran {
		return nil, cmp.Or(failure, fmt.Errorf("session %s was cancelled, and takes no more turns", run.ID))
	}
	return res, err
}

func (l *loop) claim(ctx context.Context, create bool) (*durable.Run, error) {
	id := l.session.id
	// Looked at first, since to resume another kind of run would disturb it.
	found, err := l.engine.Store().Run(ctx, id)
	var run *durable.Run
	switch {
	case errors.Is(err, store.ErrNoRun) && !create:
		return nil, ErrNoTurn
	case errors.Is(err, store.ErrNoRun):
		run, err = l.engine.Create(ctx, durable.Spec{ID: id, Kind: RunKind, Cap: l.cfg.limit(), Units: []string{sessionUnit}})
	case err != nil:
	case found.Kind != RunKind:
		return nil, fmt.Errorf("%s is a run of kind %s, not a session: choose another id", id, found.Kind)
	default:
		run, err = l.engine.Resume(ctx, id)
	}
	if errors.Is(err, store.ErrBusy) || errors.Is(err, store.ErrExists) {
		return nil, fmt.Errorf("session %s: %w", id, ErrBusy)
	}
	return run, err
}

// nextKey names the opening of the next turn in a journal.
func (h *history) nextKey() string {
	if h.latest == nil {
		return "1"
	}
	return strconv.Itoa(h.latest.number + 1)
}

// restore rebuilds a history from its journal. It does not depend on the
// config, so a session outlasts changes to its tools and limits.
func restore(past *durable.Past) (*history, error) {
	h := &history{}
	for {
		var start opening
		if found, err := past.Result(h.nextKey(), &start); !found {
			return h, err
		}
		if err := h.begin(start).restore(past); err != nil {
			return nil, err
		}
	}
}

func (t *turn) restore(past *durable.Past) error {
	for t.round == nil {
		key := t.key(t.steps + 1)
		var moved cut
		if found, err := past.Result(key+cutSuffix, &moved); err != nil {
			return err
		} else if found {
			t.history.cut = moved
		}
		t.countPast(past, key+cutSuffix)
		decided := t.countPast(past, key)
		if decided == nil {
			return nil
		}
		_, _ = t.take(&decided.Outcome) // If the turn went on after a failure, so does its journal.
		if t.round == nil {
			continue
		}
		for i := range t.round.calls {
			if err := t.recall(past, "", i); err != nil {
				return err
			}
		}
		t.closeRound()
	}
	return nil
}

// countPast adds the recorded attempts of a call to the turn's totals, and
// returns the one that decided it, if any did.
func (t *turn) countPast(past *durable.Past, key string) (decided *durable.Attempt) {
	for _, a := range past.Attempts(key) {
		out := a.Outcome
		if a.Open {
			out.Cost.Held = a.Reserved
		}
		if t.result.count(&out); a.Final {
			decided = a
		}
	}
	return decided
}

// recall takes from a journal what it knows of one call of the open round.
func (t *turn) recall(past *durable.Past, prefix string, i int) error {
	key := prefix + t.callKey(i)
	t.round.begun[i] = t.round.begun[i] || past.Begun(key)
	out := &output{}
	found, err := past.Result(key, out)
	if found {
		t.settle(i, out)
	}
	return err
}
