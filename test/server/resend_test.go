package server

import (
	"errors"
	"net/url"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
)

// behindRelay returns a store that owns the runs, and reaches its database through a relay.
func behindRelay(t *testing.T, direct string, runs ...string) (*postgres.Store, *relay) {
	u, err := url.Parse(direct)
	ok(t, err)
	r := newRelay(t, u.Host)
	u.Host = r.Addr().String()
	s := open(t, u.String())
	for _, id := range runs {
		_, err := s.Create(t.Context(), store.Run{ID: id}, store.Facts{})
		ok(t, err)
	}
	return s, r
}

// spending has no record, whose key would make a repeat fail.
func spending(run, unit string) store.Write {
	charge := store.Charge{Unit: unit, Model: "m", At: time.Now(), Totals: store.Totals{Spent: money.Cent}}
	return store.Write{Run: run, Epoch: 1, Facts: store.Facts{Charges: []store.Charge{charge}}}
}

func checkSpent(t *testing.T, s store.Reader, run string, want money.USD) {
	t.Helper()
	totals, err := s.Totals(t.Context(), run)
	if ok(t, err); totals.Spent != want {
		t.Errorf("run %s has spent %s, want %s", run, totals.Spent, want)
	}
}

func TestAWriteCountsOnceThoughOneOfItsRunsIsTakenBeforeItIsSentAgain(t *testing.T) {
	t.Parallel()
	ctx, direct := t.Context(), database(t)
	s, r := behindRelay(t, direct, "taken", "kept")
	other := open(t, direct)
	r.meanwhile.Store(new(func() {
		err := store.ErrBusy
		for errors.Is(err, store.ErrBusy) { // Its owner may renew in between.
			if err = pgtest.Exec(ctx, direct, `UPDATE llm_kit.runs SET lease_until = now() WHERE id = 'taken'`); err == nil {
				_, err = other.Claim(ctx, "taken")
			}
		}
		if err != nil {
			t.Error(err)
		}
	}))
	r.cuts.Store(1)
	batch := []store.Write{spending("taken", "u"), spending("kept", "u")}
	err := s.Append(ctx, batch)
	if _, fenced := errors.AsType[*store.FencedError](err); fenced { // That says that nothing was written.
		err = s.Append(ctx, batch[1:])
	}
	ok(t, err)
	checkSpent(t, other, "taken", money.Cent)
	checkSpent(t, other, "kept", money.Cent)
	if _, fenced := errors.AsType[*store.FencedError](s.Append(ctx, batch[:1])); !fenced {
		t.Error("the run that was taken took a new write from its old owner")
	}
}

func TestAWriteCountsOnceThoughItsFirstTryArrivesLate(t *testing.T) {
	t.Parallel()
	s, r := behindRelay(t, database(t), "r")
	late := &detour{make(chan struct{}), make(chan struct{})}
	r.detour.Store(late)
	ok(t, s.Append(t.Context(), []store.Write{spending("r", slowWord)}))
	ok(t, s.Append(t.Context(), []store.Write{spending("r", "next")}))
	ok(t, s.Compact(t.Context()))
	close(late.release)
	<-late.answered
	checkSpent(t, s, "r", 2*money.Cent)
}
