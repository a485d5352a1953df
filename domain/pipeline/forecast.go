package pipeline

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// What a forecast goes by, for a step that has no answers to measure.
const (
	bytesPerToken = 4
	// framingTokens is what a chat template adds to a prompt.
	framingTokens = 12
	// An answer is taken to be this long, unless its cap is lower.
	tokensPerProperty = 20
	tokensPerText     = 200
	guessedCallTime   = 10 * time.Second
)

// Forecast is what some work is likely to take. It is no bound: the cap is.
type Forecast struct {
	// Calls counts a repeat of any of the first 200,000 different requests as none.
	Calls int
	Cost  money.USD
	// Measured means that it rests on earlier answers of every step, and not on a guess.
	Measured bool
	// Time is that of live calls. It is zero if it cannot be told.
	Time time.Duration
	// Unpriced names the models that Cost leaves out, for want of a price.
	Unpriced []string

	// live is Time, or else a cautious guess at it.
	live time.Duration
}

// Exceeds reports whether the cost is over an amount by more than a forecast's usual error.
func (f Forecast) Exceeds(left money.USD) bool { return f.Cost-f.Cost/5 > left }

type forecaster struct {
	*session
	loads []load
	// asked holds the first requests that were counted.
	asked idSet
}

// load is what one step has to do, and what it has done. Tokens are as guessed from the prompts' length.
type load struct {
	due, dueTokens           int64
	measured, measuredTokens int64
	took                     effort
	// timed counts the measured answers that came live.
	timed int64
}

func newForecaster(s *session) *forecaster {
	return &forecaster{session: s, loads: make([]load, len(s.steps))}
}

func (f *forecaster) add(r *row, due bool) {
	// A question that cannot be posed yet is known by what it has, and by those it waits for.
	var requests []string
	for i := range r.questions {
		q, l := &r.questions[i], &f.loads[i]
		system, prompt, request := q.system, q.prompt, q.request
		if !q.posed && due {
			system, prompt = q.step.system.render(r.Cells), q.step.prompt.render(r.Cells)
			parts := []string{q.step.asks, system, prompt}
			for _, need := range q.step.needs {
				parts = append(parts, requests[need.no])
			}
			request = digest(parts...)
		}
		if due {
			requests = append(requests, request)
		}
		tokens := int64((len(system)+len(prompt)+len(q.step.Schema))/bytesPerToken + framingTokens)
		if n := q.note; n.State == accepted && n.Attempts > 0 {
			l.measured, l.measuredTokens = l.measured+1, l.measuredTokens+tokens
			l.timed += min(n.Millis, 1)
			l.took = effort{l.took.Attempts + n.Attempts, l.took.Input + n.Input, l.took.Output + n.Output, l.took.Millis + n.Millis}
		}
		if from, open := f.resume(q); !due || !open || from.State == unchecked {
			continue
		}
		if f.isNew(request) {
			l.due, l.dueTokens = l.due+1, l.dueTokens+tokens
		}
	}
}

// maxAsked bounds a forecast's memory, which would otherwise grow with rows times steps.
// Common requests come early, and a repeat of any later one only makes it err high.
const maxAsked = 200_000

func (f *forecaster) isNew(request string) bool {
	if f.asked.size < maxAsked {
		return f.asked.add(shorten(request))
	}
	return !f.asked.has(shorten(request))
}

func (f *forecaster) forecast() Forecast {
	total, timed := Forecast{Measured: true}, true
	for i, l := range f.loads {
		if l.due == 0 {
			continue
		}
		st := f.steps[i]
		model := st.call.Models[0]
		calls, usage, busy := l.expect(st)
		price, source := f.Router.Price(model)
		if f.batches(st) {
			price = route.BatchPrice(price)
		}
		if source == "" && !slices.Contains(total.Unpriced, model.ID) {
			total.Unpriced = append(total.Unpriced, model.ID)
		}
		total.Calls += int(calls)
		total.Cost = min(total.Cost+price.Cost(usage), money.Max)
		total.live += max(busy/time.Duration(min(int64(f.concurrency), l.due)), atRate(calls, model.Limit.Requests), atRate(usage.Total(), model.Limit.Tokens))
		total.Measured, timed = total.Measured && l.measured > 0, timed && l.timed > 0
	}
	if timed {
		total.Time = total.live
	}
	return total
}

// expect returns what the questions that are due will take, one after another.
func (l load) expect(st *step) (calls int64, usage llm.Usage, busy time.Duration) {
	answer := tokensPerText
	if st.spread {
		answer = tokensPerProperty * len(st.columns)
	}
	usage = llm.Usage{Input: l.dueTokens, Output: l.due * int64(min(answer, cmp.Or(st.MaxTokens, answer)))}
	scale := func(n, by, over int64) int64 { return int64(math.Round(float64(n) * float64(by) / float64(over))) }
	if calls = l.due; l.measured > 0 {
		calls = scale(int64(l.took.Attempts), l.due, l.measured)
	}
	if busy = time.Duration(calls) * guessedCallTime; l.timed > 0 {
		busy = time.Duration(scale(l.took.Millis, l.due, l.timed)) * time.Millisecond
	}
	if l.took.Input > 0 { // Some servers count no tokens.
		usage = llm.Usage{Input: scale(l.took.Input, l.dueTokens, l.measuredTokens), Output: scale(l.took.Output, l.due, l.measured)}
	}
	return calls, usage, busy
}

// atRate returns how long n things take under a limit for each minute, the first of which is free.
func atRate(n, limit int64) time.Duration {
	if limit == 0 {
		return 0
	}
	return time.Duration((n-1)/limit) * time.Minute
}
