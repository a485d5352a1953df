package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// siteSize is what a site's store holds.
type siteSize struct {
	// These are written straight into it, since to run them would take minutes: finished
	// runs, a pipeline with a charge for every row, and the front door's requests.
	runs, rows, requests int
	// These are really run: a file of jobs, of which some wait on a question, a
	// session of many calls, and a pipeline whose rows are in the store.
	jobs, questions, calls, sheet int
}

var (
	largeSite = siteSize{runs: 10_000, rows: 1_000_000, requests: 200_000, jobs: 2000, questions: 200, calls: 1000, sheet: 10_000}
	usualSite = siteSize{runs: 1000, rows: 100_000, requests: 20_000, jobs: 200, questions: 20, calls: 100, sheet: 1000}
	smallSite = siteSize{runs: 50, rows: 1000, requests: 1000, jobs: 2, questions: 1, calls: 2, sheet: 10}
)

const askScript = `[ -n "$JOB_KIT_INTERRUPT_ID" ] || echo '{"schema": "job-kit.interrupt-request/v1", "kind": "sign-off",
  "payload": {"question": "Ship it?"}, "request_schema": {"type": "boolean"}}' >"$JOB_KIT_INTERRUPT_REQUEST"
`

// model calls a tool until the session is long enough, and otherwise answers with a label.
func (size siteSize) model() *modelserver.Server {
	var calls atomic.Int64
	return modelserver.Listen(&modelserver.Handler{NoLog: true, Script: func(req modelserver.Request) modelserver.Reply {
		if len(req.Tools) > 0 && calls.Add(1) < int64(size.calls) {
			return modelserver.CallTool("get_current_time", struct{}{})
		}
		return modelserver.Reply{Text: `{"label": "bug"}`}
	}})
}

func (s *site) writeProject(modelURL string) error {
	const defaults = "max_parallel: 16\ndefaults: {models: [scripted], prompt: Say a label.}\njobs:\n"
	var jobs strings.Builder
	for n := range s.jobs {
		contract := `"true"`
		if n >= s.jobs-s.questions {
			contract = "sh ask.sh"
		}
		fmt.Fprintf(&jobs, "- {id: j%d, contract: %s}\n", n, contract)
	}
	return errors.Join(
		s.write("models.yaml", "models: {scripted: {base_url: "+modelURL+"/v1, model: scripted, price: {input: 0.01, output: 0.01}}}"),
		s.write("ask.sh", askScript), s.write("jobs.yaml", defaults+jobs.String()), s.write("one.yaml", defaults+"- {id: j, contract: sh ask.sh}"),
		s.write("agent.yaml", "model: scripted\nplugins: [time]\nmax_tool_call_depth: 10000"),
		s.write("in.csv", tickets(s.sheet)), s.write("p.yaml", triagePipeline))
}

// fill leaves the session as the oldest run, and the large pipeline as the newest.
func (s *site) fill(ctx context.Context) (err error) {
	if _, _, err := s.call(ctx, "/sessions/long/turns", `{"config": "agent.yaml", "text": "Watch the clock."}`, `"stop":"answered"`); err != nil {
		return err
	}
	if err := errors.Join(s.addRuns(ctx), s.addRequests(ctx)); err != nil {
		return err
	}
	if s.sheetRun, _, err = s.start(ctx, `{"kind": "pipeline", "file": "p.yaml"}`); err != nil {
		return err
	}
	if s.jobsRun, _, err = s.start(ctx, `{"kind": "jobs", "file": "jobs.yaml"}`); err != nil {
		return err
	}
	return errors.Join(s.await(ctx, s.sheetRun, "succeeded"), s.await(ctx, s.jobsRun, "waiting"), s.addRows(ctx))
}

// fillStore writes only the finished runs and the large pipeline, into a store that no server has.
func fillStore(ctx context.Context, path string, runs, rows int) error {
	db, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	s := &site{siteSize: siteSize{runs: runs, rows: rows}, db: db}
	return errors.Join(s.addRuns(ctx), s.addRows(ctx), db.Close())
}

// spread gives the nth of many things a day of the last month, and one of a few names.
func spread(n, of int, name string) (time.Time, string) {
	return time.Now().AddDate(0, 0, 29*n/of-28), fmt.Sprint(name, "-", n%5)
}

func finished(unit, state string) store.Facts {
	return store.Facts{
		Units:    []store.Unit{{ID: unit, State: state, UpdatedAt: time.Now()}},
		Standing: &store.Standing{Status: store.Completed, Cap: money.Unlimited},
	}
}

func charges(at time.Time, model string, n int) []store.Charge {
	return slices.Repeat([]store.Charge{{Model: model, At: at, Totals: store.Totals{Spent: money.Dollar / 10_000}}}, n)
}

func (s *site) addRuns(ctx context.Context) error {
	var writers errgroup.Group
	writers.SetLimit(8)
	for n := range s.runs {
		writers.Go(func() error {
			at, model := spread(n, s.runs, "model")
			facts := finished("job", "accepted")
			facts.Charges = charges(at, model, 1)
			lease, err := s.db.Create(ctx, store.Run{ID: fmt.Sprint("run-", n), Kind: "job-kit", Definition: []byte(`{"path":"old.yaml"}`), CreatedAt: at}, facts)
			if err != nil {
				return err
			}
			return lease.Release()
		})
	}
	return writers.Wait()
}

func (s *site) addRows(ctx context.Context) error {
	const batch = 1000
	facts := finished("rows", "ok")
	facts.Values = []store.Value{{Key: "bulletin/rows", Body: fmt.Appendf(nil, `{"total":%d,"done":%[1]d}`, s.rows)}}
	lease, err := s.db.Create(ctx, store.Run{ID: "rows", Kind: "pipeline", Definition: []byte(`{"name":"rows.csv"}`), CreatedAt: time.Now()}, facts)
	if err != nil {
		return err
	}
	for n := 0; n < s.rows && err == nil; n += batch {
		err = s.db.Append(ctx, []store.Write{{Run: "rows", Epoch: lease.Epoch, Facts: store.Facts{Charges: charges(time.Now(), "model-0", min(batch, s.rows-n))}}})
	}
	return errors.Join(err, lease.Release())
}

func (s *site) addRequests(ctx context.Context) (err error) {
	const batch = 1000
	for first := 0; first < s.requests && err == nil; first += batch {
		requests := make([]meter.Request, batch)
		for i := range requests {
			at, key := spread(first+i, s.requests, "key")
			requests[i] = meter.Request{At: at, Key: key, Model: fmt.Sprint("model-", i%3), Status: 200, Spent: money.Dollar / 1000}
		}
		err = s.db.Record(ctx, meter.Batch{Writer: "bench", Seq: int64(first + 1), Requests: requests})
	}
	return err
}
