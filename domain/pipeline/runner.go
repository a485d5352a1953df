package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// rowsUnit is the one unit of a run, which holds all its rows.
const rowsUnit = "rows"

// Runner plans and runs pipelines. Its first three fields are required.
type Runner struct {
	Engine   *durable.Engine
	Registry *route.Registry
	Router   *route.Router
	// Launcher runs validators' commands, with Env as their environment.
	Launcher process.Launcher
	Env      []string
	// MCP reaches the servers of steps with tools.
	MCP toolserver.Connector
	// Consent turns a pass's choice into the classes that it may call. Nil allows all.
	Consent func(route.ConsentChoice) (route.Consent, error)
}

// Pass holds what may differ from one start or resume of a pipeline to the next.
type Pass struct {
	// Budget becomes the run's cap, against which its earlier spend counts.
	Budget      *money.USD
	Concurrency int
	Consent     route.ConsentChoice

	// Limit, if set, keeps the work to the input's first rows.
	Limit int
	// Sample, if set, makes the pass a trial on that many rows. It uses no batch,
	// and leaves the output alone.
	Sample int
	// Retry keeps the work to the rows that have failed, and starts them afresh.
	Retry bool
	// Overwrite replaces the output in spite of [ErrWouldLose]. DiscardEdits forgets
	// every cell that a person wrote. Both keep a backup.
	Overwrite, DiscardEdits bool

	// Drain, once closed, lets running rows finish and starts no others.
	Drain <-chan struct{}
	// Started, if set, is called before any spend.
	Started func(Start)
	// Failed, if set, hears of each row that fails. It is called concurrently.
	Failed func(line int, reason string)
	// Say, if set, is told of batches, backups and skipped titles, in a sentence.
	Say func(string)
}

// Start is a pass that is about to begin.
type Start struct {
	Run *durable.Run
	// Report is how the pipeline stands, with a forecast of this pass.
	Report *Report
	// Skipped are the models that the pass cannot use.
	Skipped []route.Skip
	// Progress may be called at any time.
	Progress func() Progress
}

// Plan reports how a pipeline stands, and what the pass would take. It calls no
// model and changes nothing.
func (r *Runner) Plan(ctx context.Context, p *Pipeline, pass Pass) (*Report, error) {
	s, err := r.open(ctx, p, pass)
	if err != nil {
		return nil, err
	}
	if err := s.reconcile(ctx); err != nil {
		return nil, err
	}
	t, err := s.survey(ctx, nil)
	if err != nil {
		return nil, err
	}
	return s.report(ctx, t)
}

// Run works on the rows that need it, and then replaces the output, even if it was
// stopped. It goes on with the pipeline's run if that is unfinished, and otherwise
// starts one. The report's Run says whether it completed, waits for funds or is pending.
//
// With an error, the report is nil unless the output was replaced all the same.
func (r *Runner) Run(ctx context.Context, p *Pipeline, pass Pass) (*Report, error) {
	s, err := r.open(ctx, p, pass)
	if err != nil {
		return nil, err
	}
	run, start, err := s.begin(ctx)
	if errors.Is(err, store.ErrBusy) || errors.Is(err, store.ErrExists) {
		return nil, fmt.Errorf("run %s: %w", s.runID, store.ErrBusy)
	} else if err != nil {
		return nil, err
	}
	var result *tally
	var stop, failure error
	err = run.Work(ctx, durable.Pass{}, func(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
		s.unit = u
		if result, stop, failure = s.perform(ctx, start); failure != nil || stop != nil {
			return durable.Verdict{}, cmp.Or(failure, stop)
		}
		return s.conclude(result.Rows)
	})
	if errors.Is(err, errStopped) {
		err = nil
	}
	// The engine takes no error for a failure once the context has ended.
	if err = errors.Join(cmp.Or(failure, err), run.Close()); result == nil {
		return nil, cmp.Or(err, context.Cause(ctx), durable.ErrCancelled)
	}
	s.latest = &run.Run
	report, reportErr := s.report(context.WithoutCancel(ctx), result)
	if report != nil {
		report.Stopped = stop != nil && !route.NeedsFunds(stop)
	}
	return report, errors.Join(err, reportErr)
}

// begin checks all that can be checked, and returns the run, which the caller must Close.
func (s *session) begin(ctx context.Context) (run *durable.Run, start Start, err error) {
	if s.resumes() {
		if run, err = s.takeOver(ctx); err != nil {
			return nil, start, err
		}
	}
	if start, err = s.prepare(ctx); err != nil && run != nil {
		return nil, start, errors.Join(err, run.Close())
	}
	if err == nil && run == nil {
		run, err = s.create(ctx, start.Report.Rows.Total)
	}
	start.Run = run
	return run, start, err
}

func (s *session) takeOver(ctx context.Context) (*durable.Run, error) {
	run, err := s.Engine.Resume(ctx, s.runID)
	if err != nil {
		return nil, err
	}
	// Its last owner may have got further since the ledger was read.
	if err = s.findRun(ctx); err == nil && s.runID != run.ID {
		err = store.ErrBusy
	}
	if err != nil {
		return nil, errors.Join(err, run.Close())
	}
	run.Cap = s.limit()
	return run, nil
}

// limit returns the cap for the work ahead. One that was set for an unfinished run
// stays, unless the pass or the pipeline has a new one.
func (s *session) limit() money.USD {
	limit := cmp.Or(s.Budget, new(budget.DefaultCap))
	if s.latest != nil && s.latest.Status != store.Completed {
		var was struct {
			Budget json.Number `json:"budget"`
		}
		_ = json.Unmarshal(s.latest.Definition, &was) // At worst the pipeline's own cap holds.
		if s.Budget == nil || string(was.Budget) == s.Budget.Decimal() {
			limit = &s.latest.Cap
		}
	}
	return *cmp.Or(s.pass.Budget, limit)
}

func (s *session) prepare(ctx context.Context) (start Start, err error) {
	if start.Skipped, err = s.admit(ctx, s.limit()); err != nil {
		return start, err
	}
	if err = s.reconcile(ctx); err == nil && s.pass.Sample > 0 {
		err = s.chooseSample(ctx)
	}
	if err != nil {
		return start, err
	}
	if s.submitting {
		start.Report = &Report{}
		return start, s.walk(ctx, func(*row) error {
			start.Report.Rows.Total++
			return nil
		})
	}
	t, err := s.survey(ctx, nil)
	if err != nil {
		return start, err
	}
	s.meter.set(t.progress)
	start.Progress = s.meter.read
	start.Report, err = s.report(ctx, t)
	return start, cmp.Or(err, s.allowed(t.Obstacle))
}

func (s *session) create(ctx context.Context, rows int) (*durable.Run, error) {
	definition, err := durable.Encode(s.Pipeline)
	if err != nil {
		return nil, err
	}
	return s.Engine.Create(ctx, durable.Spec{
		ID: s.runID, Kind: Kind, Definition: definition, Cap: s.limit(), Units: []string{rowsUnit},
		Created: map[string]any{"row_count": rows, "concurrency": s.concurrency},
	})
}

// perform does the pass's work, and then shows what came of it. Stop is why the
// work ended early, if it did, and err why nothing could be shown.
func (s *session) perform(ctx context.Context, start Start) (t *tally, stop, err error) {
	if s.pass.Sample == 0 {
		// An output that cannot be written is better heard of now.
		draft, err := s.Output.Draft(ctx, s.header())
		if err != nil {
			return nil, nil, err
		}
		if err := draft.Close(); err != nil {
			return nil, nil, err
		}
	}
	if s.pass.Started != nil {
		s.pass.Started(start)
	}
	forecast, stopPosting := s.meter.read(), s.postProgress()
	stop = s.work(ctx, start)
	stopPosting()
	s.toolbox.close()
	if ctx = context.WithoutCancel(ctx); s.pass.Sample > 0 {
		t, err = s.trial(ctx)
	} else {
		t, err = s.publish(ctx)
		// Answers may have been pruned after the survey, and before the run existed to protect them.
		if err == nil && stop == nil && forecast.Done == forecast.Total && t.progress.Done < t.progress.Total {
			stop = errStopped
		}
	}
	if err == nil {
		err = s.post(t.bulletin())
	}
	return t, stop, err
}

func (s *session) work(ctx context.Context, start Start) error {
	if err := s.dropRoll(ctx); err != nil {
		return err
	}
	if err := s.farmOut(ctx); err != nil {
		return err
	}
	if s.pass.Sample == 0 {
		if err := s.workInBatches(ctx, start.Run.Cap, start.Run.CreatedAt); err != nil {
			return err
		}
	}
	if p := s.meter.read(); p.Done == p.Total {
		return nil
	}
	return s.sweep(ctx, s.askLive)
}

// trial reports on the whole input, with the sample's rows as they would be written.
func (s *session) trial(ctx context.Context) (*tally, error) {
	sample, trial := s.sample, &Trial{Columns: s.header(), Inputs: s.inputs}
	// What is forecast is the run that would follow.
	s.sample, s.pass.Sample = nil, 0
	if !s.resumes() {
		s.stamp, s.runID = "none", "none"
	}
	t, err := s.trialSurvey(ctx, func(r *row) error {
		if sample[r.id] {
			trial.Rows = append(trial.Rows, s.output(nil, trial.Columns, r))
		}
		return nil
	})
	if err == nil {
		t.Trial = trial
	}
	return t, err
}

// conclude says how a pass that was not stopped leaves its run.
func (s *session) conclude(rows Rows) (durable.Verdict, error) {
	switch {
	case rows.Pending > 0 && s.resumes():
		// A trial or a retry in the middle of a run does not end it, and so renew its budget.
		return durable.Verdict{}, errStopped
	case rows.Failed > 0:
		return durable.Verdict{State: Failed, Reason: fmt.Sprintf("%d of %d rows failed", rows.Failed, rows.Total)}, nil
	}
	return durable.Verdict{State: OK}, nil
}

func (s *session) report(ctx context.Context, t *tally) (*Report, error) {
	report := t.Report
	report.Left = s.limit()
	if s.latest != nil {
		summary, err := durable.Summarize(ctx, s.Engine.Store(), *s.latest)
		if err != nil {
			return nil, err
		}
		if report.Run = &summary; summary.Status != store.Completed && report.Left != money.Unlimited {
			report.Left = max(report.Left-summary.Totals.Spent-summary.Totals.Held, 0)
		}
	}
	open, err := s.openBatches(ctx)
	report.Batches = len(open)
	return &report, err
}
