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

// relayTo returns the URL at which a database is reached through a new relay.
func relayTo(t *testing.T, direct string) (string, *relay) {
	u, err := url.Parse(direct)
	ok(t, err)
	r := newRelay(t, u.Host)
	u.Host = r.Addr().String()
	return u.String(), r
}

// relayed is a store that reaches its database through a relay.
type relayed struct {
	*postgres.Store
	epochs map[string]int64
}

// behindRelay returns a store that owns the runs.
func behindRelay(t *testing.T, direct string, runs ...string) (relayed, *relay) {
	through, r := relayTo(t, direct)
	s := relayed{open(t, through), map[string]int64{}}
	for _, id := range runs {
		lease, err := s.Create(t.Context(), store.Run{ID: id}, store.Facts{Interrupts: []store.Interrupt{{ID: "i"}}})
		ok(t, err)
		s.epochs[id] = lease.Epoch
	}
	return s, r
}

// spending has no record, whose key would make a repeat fail.
func (s relayed) spending(run, unit string) store.Write {
	charge := store.Charge{Unit: unit, Model: "m", At: time.Now(), Totals: store.Totals{Spent: money.Cent}}
	return store.Write{Run: run, Epoch: s.epochs[run], Facts: store.Facts{Charges: []store.Charge{charge}}}
}

// seize takes a run from its live owner.
func seize(t *testing.T, direct string, other store.Store, run string) {
	err := store.ErrBusy
	for errors.Is(err, store.ErrBusy) { // Its owner may renew in between.
		if err = pgtest.Exec(t.Context(), direct, `UPDATE llm_kit.runs SET lease_until = now() WHERE id = '`+run+`'`); err == nil {
			_, err = other.Claim(t.Context(), run)
		}
	}
	if err != nil {
		t.Error(err)
	}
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
	r.meanwhile.Store(new(func() { seize(t, direct, other, "taken") }))
	r.cuts.Store(1)
	batch := []store.Write{s.spending("taken", "u"), s.spending("kept", "u")}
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
	ok(t, s.Append(t.Context(), []store.Write{s.spending("r", slowWord)}))
	ok(t, s.Append(t.Context(), []store.Write{s.spending("r", "next")}))
	ok(t, s.Compact(t.Context()))
	close(late.release)
	<-late.answered
	checkSpent(t, s, "r", 2*money.Cent)
}
