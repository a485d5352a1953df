package route_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
)

func throttledOnce(wait time.Duration) *llmtest.Model {
	return llmtest.New(llmtest.Fail(&llm.Error{Kind: llm.RateLimited, RetryAfter: wait}), llmtest.Text("ok").Forever())
}

func TestFault28NeverRetriesEarly(t *testing.T) {
	onClock(t, func(t *testing.T, r *rig) {
		start := time.Now()
		if _, err := r.do(); err != nil || time.Since(start) < 3*time.Second || time.Since(start) > 4*time.Second {
			t.Errorf("%v after %s", err, time.Since(start))
		}
		r.called(2, 0)
	}, throttledOnce(3*time.Second), answering())
}

func TestFault28LongWaitFallsBackAtOnce(t *testing.T) {
	onClock(t, func(t *testing.T, r *rig) {
		start := time.Now()
		r.call.Retry.Patience = 10 * time.Minute
		for range 2 {
			if res, err := r.do(); err != nil || res.Entry != "b" || time.Since(start) != 0 {
				t.Errorf("%s, %v after %s", res.Entry, err, time.Since(start))
			}
		}
		r.called(1, 2)
		time.Sleep(24 * time.Hour)
		if res, _ := r.do(); res.Entry != "a" {
			t.Errorf("after the wait, %s answered", res.Entry)
		}
	}, throttledOnce(24*time.Hour), answering())
}

func TestFault28WaitCanBeCancelled(t *testing.T) {
	onClock(t, func(t *testing.T, r *rig) {
		start := time.Now()
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		if _, err := r.Do(ctx, r.call); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			t.Errorf("%v after %s", err, time.Since(start))
		}
		r.called(1, 0)
	}, throttledOnce(30*time.Second), answering())
}

func TestFault29EmptyAccountIsNotRetried(t *testing.T) {
	for _, kind := range []llm.ErrorKind{llm.NoCredit, llm.Quota} {
		onClock(t, func(t *testing.T, r *rig) {
			r.call.Retry.Patience = time.Hour
			if res, err := r.do(); err != nil || res.Entry != "b" {
				t.Errorf("%s: %s, %v", kind, res.Entry, err)
			}
			r.call.Models = r.call.Models[:1]
			if _, err := r.do(); !route.NeedsFunds(err) {
				t.Errorf("%s with no fallback: %v", kind, err)
			}
			r.called(1, 1)
		}, failing(llm.Error{Kind: kind}), answering())
	}
}

func TestFault30OneAllowanceWithJitter(t *testing.T) {
	waits := map[time.Duration]bool{}
	for _, kind := range []llm.ErrorKind{llm.Server, llm.Unreachable, llm.Timeout, llm.Truncated, llm.RateLimited} {
		onClock(t, func(t *testing.T, r *rig) {
			res, err := r.do()
			if kindOf(err) != kind {
				t.Errorf("got %v, want %s", err, kind)
			}
			waits[res.Tries[0].Wait] = true
			r.called(3, 3)
		}, failing(llm.Error{Kind: kind}), failing(llm.Error{Kind: kind}))
	}
	if len(waits) == 1 {
		t.Errorf("every first wait was %v", waits)
	}
	for _, kind := range []llm.ErrorKind{llm.Auth, llm.BadRequest, llm.ContextLength, llm.Malformed} {
		onClock(t, func(t *testing.T, r *rig) {
			if _, err := r.do(); err != nil {
				t.Errorf("%s: %v", kind, err)
			}
			r.called(1, 1)
		}, failing(llm.Error{Kind: kind}), answering())
	}
}

func TestFault31NoSecondTryAfterOutput(t *testing.T) {
	for _, shown := range []bool{true, false} {
		onClock(t, func(t *testing.T, r *rig) {
			r.call.Show = func(llm.Event) bool { return shown }
			if res, err := r.do(); (kindOf(err) == llm.Truncated) != shown || (len(res.Tries) == 1) != shown {
				t.Errorf("shown %v: %v after %d tries", shown, err, len(res.Tries))
			}
		}, llmtest.New(llmtest.Fail(&llm.Error{Kind: llm.Truncated}).After("Hel"), llmtest.Text("ok")), answering())
	}
}

func TestPatienceOutlastsThrottling(t *testing.T) {
	onClock(t, func(t *testing.T, r *rig) {
		start := time.Now()
		r.call.Retry.Patience = 10 * time.Minute
		if _, err := r.do(); kindOf(err) != llm.Backpressure || time.Since(start) > 10*time.Minute || time.Since(start) < 8*time.Minute {
			t.Errorf("%v after %s", err, time.Since(start))
		}
	}, failing(llm.Error{Kind: llm.Backpressure}))
}

func TestRateLimitsBindAllCallers(t *testing.T) {
	// Each call uses 1,000 tokens, and reserves some more until it has ended.
	for limit, most := range map[route.RateLimit]int{{Requests: 7}: 7, {Tokens: 5500}: 5} {
		var (
			mu   sync.Mutex
			sent []time.Time
		)
		model := llmtest.New(llmtest.Func(func(context.Context, llm.Request) llmtest.Step {
			mu.Lock()
			sent = append(sent, time.Now())
			mu.Unlock()
			time.Sleep(time.Second)
			return llmtest.Text("ok").Usage(llm.Usage{Input: 10, Output: 990})
		}).Forever())
		onClock(t, func(t *testing.T, r *rig) {
			r.call.Models[0].Limit, r.call.Request.MaxTokens = limit, 1000
			var callers sync.WaitGroup
			for range 30 {
				callers.Go(func() {
					if _, err := r.do(); err != nil {
						t.Error(err)
					}
				})
			}
			callers.Wait()
		}, model)
		slices.SortFunc(sent, time.Time.Compare)
		for i := most; i < len(sent); i++ {
			if gap := sent[i].Sub(sent[i-most]); gap < time.Minute || gap > time.Minute+2*time.Second {
				t.Fatalf("%+v: calls %d and %d are %s apart", limit, i-most, i, gap)
			}
		}
	}
}
