package overview

import (
	"context"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Run is a run of any kind as it stands.
type Run struct {
	ID     string       `json:"id"`
	Kind   string       `json:"kind" doc:"jobs, pipeline, council, chat, or a program's own kind"`
	Title  string       `json:"title" doc:"The name of its jobs file or its output, or its goal"`
	Status store.Status `json:"status" enum:"pending,running,waiting,completed"`
	// State spares each client from working out whether a completed run went well.
	State     string    `json:"state" doc:"The status, but succeeded, failed or cancelled once completed, and idle for a chat between turns"`
	Reason    string    `json:"reason,omitempty" doc:"Why it is not going on"`
	CreatedAt time.Time `json:"created_at"`

	Progress  pipeline.Bulletin `json:"progress" doc:"Counts rows for a pipeline, and otherwise units. A list leaves failed_rows out"`
	Units     map[string]int    `json:"units" doc:"How many units are in each state"`
	Questions int               `json:"questions" doc:"How many can still be decided"`
	Events    int64             `json:"events" doc:"How many it has"`

	Cap      *money.USD `json:"cap_usd,omitempty"`
	Spent    money.USD  `json:"spent_usd"`
	Held     money.USD  `json:"held_usd" doc:"The worst case of ended calls whose cost is unknown"`
	Reserved money.USD  `json:"reserved_usd" doc:"The worst case of calls in flight"`
	Input    int64      `json:"input_tokens"`
	Output   int64      `json:"output_tokens"`
}

// RunPage is some runs, newest first.
type RunPage struct {
	Runs []Run  `json:"runs"`
	Next string `json:"next,omitempty" doc:"Pass it as after for the next page"`
}

// Runs returns a page of runs.
func (v *Viewer) Runs(ctx context.Context, filter store.RunFilter) (RunPage, error) {
	limit := filter.Limit
	filter.Kind, filter.Limit = kindOf(filter.Kind).stored, limit+1
	stored, err := v.Store.RunPage(ctx, filter)
	stored, next := page(stored, limit, func(r store.Run) string { return r.ID })
	runs := make([]Run, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		runs[i], err = v.describe(ctx, stored[i])
		runs[i].Progress.FailedRows = nil
	}
	return RunPage{runs, next}, err
}

// Run returns one run, or [store.ErrNoRun].
func (v *Viewer) Run(ctx context.Context, id string) (Run, error) {
	stored, err := v.stored(ctx, id)
	if err != nil {
		return Run{}, err
	}
	return v.describe(ctx, stored)
}

func (v *Viewer) describe(ctx context.Context, stored store.Run) (Run, error) {
	s, err := durable.Summarize(ctx, v.Store, stored)
	if err != nil {
		return Run{}, err
	}
	k := kindOf(s.Kind)
	run := Run{
		ID: s.ID, Kind: k.name, Status: s.Status, State: string(s.Status), Reason: s.Reason, CreatedAt: s.CreatedAt,
		Spent: s.Totals.Spent, Held: s.Totals.Held, Reserved: s.Totals.Reserved, Input: s.Totals.Usage.Prompt(), Output: s.Totals.Usage.Output,
	}
	if s.Cap != money.Unlimited {
		run.Cap = &s.Cap
	}
	if run.Title, err = v.title(ctx, stored); err != nil {
		return run, err
	}
	if run.Events, err = v.Store.EventCount(ctx, s.ID); err != nil {
		return run, err
	}
	open, err := v.open(ctx, s.ID)
	if err != nil {
		return run, err
	}
	counts, err := v.unitCounts(ctx, stored, run.Events)
	if err != nil {
		return run, err
	}
	run.Questions, run.Progress, run.Units = len(open), k.progress(counts), counts
	switch {
	case s.Status == store.Completed:
		run.State = k.outcome(counts)
	case s.Status == store.Waiting && s.Kind == agent.RunKind && len(open) == 0:
		run.State = "idle"
	}
	if s.Kind == pipeline.Kind {
		run.Progress, err = pipeline.ReadBulletin(ctx, v.Store, s.ID)
	}
	return run, err
}

func (v *Viewer) unitCounts(ctx context.Context, run store.Run, events int64) (map[string]int, error) {
	count := func() (map[string]int, error) { return v.Store.UnitCounts(ctx, run.ID) }
	if run.Status != store.Completed {
		return count()
	}
	return v.counts.get(runKey{run.ID, run.CreatedAt.UnixMicro(), events}, count)
}

func (k kind) progress(counts map[string]int) (p pipeline.Bulletin) {
	for state, n := range counts {
		if p.Total += n; durable.IsFinal(state) {
			p.Done += n
		}
		if durable.IsFinal(state) && k.success != "" && state != k.success {
			p.Failed += n
		}
	}
	return p
}

// outcome says how a completed run went. Of an unknown kind it claims nothing.
func (k kind) outcome(counts map[string]int) string {
	switch {
	case counts[durable.Cancelled] > 0:
		return durable.Cancelled
	case k.success == "":
		return string(store.Completed)
	case k.progress(counts).Failed > 0:
		return "failed"
	}
	return "succeeded"
}
