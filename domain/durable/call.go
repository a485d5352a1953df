package durable

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// MaxLost is how often one call may be lost in a crash. It stops a call that
// itself kills the process from being paid for without end.
const MaxLost = 10

// packEvery is how many attempts of a unit pass between requests to pack its
// journal. A unit with a call or two, as most are, never pays for it.
const packEvery = 8

// ErrLost means that a call was in flight at too many crashes.
var ErrLost = fmt.Errorf("the process died during this call %d times", MaxLost)

// Call is a model call made as a step. The run supplies its budget. Its Journal,
// if set, hears of each try once that is recorded.
type Call struct {
	route.Call
	// Key names the call within its unit.
	Key string
	// Note joins the payload of each attempt's first event.
	Note map[string]any
}

// Call makes a model call, or serves its outcome from the journal. It returns the
// attempt that decided the call, whose Err says whether that was an answer. If it
// was, the caller owes the attempt's result event.
//
// The error is set when no attempt decided the call: it is [ErrLost], or one
// that [route.Router.Do] returns before any try, or a want of funds, or ctx's.
func (u *Unit) Call(ctx context.Context, router *route.Router, call Call) (*Attempt, error) {
	lost := 0
	for _, a := range u.past.Attempts(call.Key) {
		if a.Final {
			return a, nil
		}
		if a.Open {
			if err := u.giveUp(a); err != nil {
				return nil, err
			}
		}
		if a.Lost {
			lost++
		}
	}
	if lost >= MaxLost {
		return nil, ErrLost
	}

	j := &callJournal{unit: u, call: &call, next: call.Journal, stopped: func() bool { return ctx.Err() != nil }}
	call.Budget, call.Journal = u.run.account, j
	_, err := router.Do(ctx, call.Call)
	// A call also ends undecided in the journal when its other models were halted meanwhile.
	if j.latest.Final || j.latest.Err != nil && err == error(j.latest.Err) && !route.NeedsFunds(err) { //nolint:errorlint // The very same error.
		return &j.latest, nil
	}
	return nil, err
}

// giveUp closes an attempt that a dead process left open. Its reservation
// became held when the run was taken over.
func (u *Unit) giveUp(a *Attempt) error {
	a.Open, a.Lost, a.Cost.Held = false, true, a.Reserved
	f := u.attemptFacts(a)
	f.Emit(a.No, event.Result, map[string]any{"status": "lost"})
	return u.record(f, a.recordKey(), store.Result, a)
}

func (u *Unit) attemptFacts(a *Attempt) *Facts { return u.run.facts(u.ID).From(a) }

// callJournal commits each try's record, events and charge together.
type callJournal struct {
	unit    *Unit
	call    *Call
	next    route.Journal
	stopped func() bool

	latest  Attempt
	retries int
	waited  time.Duration
}

func (j *callJournal) Begin(try route.Try) error {
	u := j.unit
	u.mu.Lock()
	u.numbered++
	a := Attempt{No: u.numbered, Key: j.call.Key, Outcome: route.Outcome{Try: try}}
	u.mu.Unlock()
	j.latest = a

	selected := map[string]any{"endpoint": try.Entry}
	maps.Copy(selected, j.call.Note)
	f := u.attemptFacts(&a)
	f.Emit(a.No, event.DispatchSelected, selected)
	f.Emit(a.No, event.CallStarted, nil)
	f.charge(a.Entry, store.Totals{Reserved: try.Reserved})
	if err := u.record(f, a.recordKey(), store.Intent, try); err != nil || j.next == nil {
		return err
	}
	return j.next.Begin(try)
}

func (j *callJournal) End(out route.Outcome) error {
	a := j.latest
	a.Outcome = out
	// A call that was stopped or lacks funds is made again on resume.
	a.Final = out.Last && (out.Err == nil || route.IsVerdict(out.Err.Kind) || !j.stopped() && !route.NeedsFunds(out.Err))

	f := j.unit.attemptFacts(&a)
	settled := store.Totals{Reserved: -out.Reserved, Spent: out.Cost.Spent, Held: out.Cost.Held}
	if out.Response != nil && out.Response.Usage != nil {
		settled.Usage = *out.Response.Usage
		u := &settled.Usage
		if payload := (event.Tokens{Input: u.Prompt(), Output: u.Output, CacheHit: u.CacheRead, Total: u.Total()}).Payload(); payload != nil {
			f.Emit(a.No, event.Usage, payload)
		}
	}
	if !out.Itemised {
		f.charge(j.latest.Entry, settled)
	}
	if a.No%packEvery == 0 {
		f.Pack = j.unit.ID
	}
	if out.Err != nil {
		j.emitFailure(f, &a)
	}
	if err := j.unit.record(f, a.recordKey(), store.Result, a); err != nil {
		return err
	}
	if j.latest = a; j.next == nil {
		return nil
	}
	return j.next.End(out)
}

// Charge implements route.Charger.
func (j *callJournal) Charge(reserved money.USD, cost budget.Cost, usage llm.Usage) error {
	f := j.unit.run.facts(j.unit.ID)
	if f.charge(j.latest.Entry, store.Totals{Reserved: reserved, Spent: cost.Spent, Held: cost.Held, Usage: usage}); f.Charges == nil {
		return nil
	}
	return j.unit.run.commit(f)
}

func (j *callJournal) emitFailure(f *Facts, a *Attempt) {
	result := map[string]any{"status": a.Status(), "error_code": a.ErrorCode(), "error_kind": string(a.Err.Kind)}
	if route.IsHalt(a.Err.Kind) {
		result["halt_kind"] = string(a.Err.Kind)
	}
	f.Emit(a.No, event.Result, result)
	if a.Wait == 0 || !route.IsThrottle(a.Err.Kind) {
		return
	}
	j.retries++
	wait := map[string]any{"retry_no": j.retries, "wait_s": a.Wait.Seconds(), "waited_s": j.waited.Seconds()}
	if a.Err.RetryAfter > 0 {
		wait["retry_after_s"] = a.Err.RetryAfter.Seconds()
	}
	j.waited += a.Wait
	f.Emit(a.No, j.unit.run.Kind+":backpressure-wait", wait)
}
