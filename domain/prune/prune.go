// Package prune deletes runs and chat sessions that are over. It keeps whatever is
// unfinished, all spend, every branch, the edits of pipelines and, unless asked, their answers.
package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// Pruner deletes runs. It is safe beside live ones, and what a crash cuts short the
// next call completes.
type Pruner struct {
	Engine       *durable.Engine  // Required.
	Repositories workspace.Opener // Required.
	// DryRun reports what would be deleted, and deletes nothing.
	DryRun bool
	// Force discards work that no branch holds, and leaves behind the worktrees that
	// cannot be reached. Without it their runs are kept.
	Force bool
	// Answers also deletes the pipelines' answers that no remaining run used. A
	// pipeline that wants one of them later pays for it again.
	Answers bool
}

// Report is what became of the runs that were due, oldest first.
type Report struct {
	Deleted []Entry `json:"deleted"`
	Kept    []Entry `json:"kept"`
	// Answers is how many were deleted.
	Answers int `json:"answers,omitempty"`
}

// Entry is one run in a [Report].
type Entry struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Active is when any of its work last changed.
	Active time.Time `json:"active_at"`
	// Note says why it was kept, or what it leaves behind.
	Note string `json:"note,omitempty"`
}

// obstacle is a reason to keep a run.
type obstacle string

func (o obstacle) Error() string { return string(o) }

var errRecent = errors.New("it is not old enough")

// Before deletes the runs that were last active before a time. With an error, the
// report holds what was done until then.
func (p *Pruner) Before(ctx context.Context, cutoff time.Time) (Report, error) {
	runs, err := p.Engine.Store().Runs(ctx)
	if err != nil {
		return Report{}, err
	}
	slices.Reverse(runs)
	return p.sweep(ctx, slices.DeleteFunc(runs, func(r store.Run) bool { return !r.CreatedAt.Before(cutoff) }), &cutoff)
}

// Named deletes these runs whatever their age, and a session even if its last turn
// is unfinished. If an id is unknown, it deletes none.
func (p *Pruner) Named(ctx context.Context, ids ...string) (Report, error) {
	var runs []store.Run
	for _, id := range ids {
		run, err := p.Engine.Store().Run(ctx, id)
		if err != nil {
			return Report{}, fmt.Errorf("run %s: %w", id, err)
		}
		runs = append(runs, run)
	}
	return p.sweep(ctx, runs, nil)
}

func (p *Pruner) sweep(ctx context.Context, runs []store.Run, cutoff *time.Time) (Report, error) {
	report := Report{Deleted: []Entry{}, Kept: []Entry{}}
	for _, run := range runs {
		entry := Entry{ID: run.ID, Kind: run.Kind}
		err := p.delete(ctx, run, cutoff, &entry)
		_, kept := errors.AsType[obstacle](err)
		switch {
		case err == nil:
			report.Deleted = append(report.Deleted, entry)
		case ctx.Err() != nil:
			return report, context.Cause(ctx)
		case kept || errors.Is(err, store.ErrBusy):
			entry.Note = err.Error()
			report.Kept = append(report.Kept, entry)
		case !errors.Is(err, errRecent) && !errors.Is(err, store.ErrNoRun):
			return report, err
		}
	}
	var err error
	if p.Answers {
		report.Answers, err = p.forget(ctx, report.Deleted)
	}
	if p.DryRun || cutoff == nil && len(report.Deleted)+report.Answers == 0 {
		return report, err
	}
	// Even with nothing deleted now, an earlier call may have been cut short here.
	if err := p.Engine.Compact(ctx); err != nil {
		return report, fmt.Errorf("the deleted runs' space and text are not freed until you prune again: %w", err)
	}
	return report, err
}

func (p *Pruner) forget(ctx context.Context, deleted []Entry) (int, error) {
	gone := map[string]bool{}
	for _, entry := range deleted {
		gone[entry.ID] = true
	}
	return pipeline.Forgetting{Engine: p.Engine, Gone: gone, DryRun: p.DryRun}.Forget(ctx)
}

func (p *Pruner) delete(ctx context.Context, run store.Run, cutoff *time.Time, entry *Entry) (err error) {
	// To claim a run that is to stay would stand in the way of whoever resumes it.
	if entry.Active, err = p.due(ctx, run, cutoff); err != nil {
		return err
	}
	if run.Owned {
		return store.ErrBusy
	}
	if entry.Note, err = p.clear(ctx, run); err != nil || p.DryRun {
		return err
	}
	owned, err := p.Engine.Resume(ctx, run.ID)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, owned.Close()) }()
	// A session may have had a turn since, or its id may have gone to a new run.
	if _, err := p.due(ctx, owned.Run, cutoff); err != nil {
		return err
	}
	switch owned.Kind {
	case job.Kind:
		return job.Delete(ctx, owned)
	case pipeline.Kind:
		return pipeline.Delete(ctx, owned)
	case council.Kind:
		return council.Delete(ctx, owned)
	}
	return owned.Delete(ctx, store.Keys{})
}

// due returns when a run was last active, and an error unless it may go.
func (p *Pruner) due(ctx context.Context, run store.Run, cutoff *time.Time) (active time.Time, err error) {
	units, err := p.Engine.Store().Units(ctx, run.ID)
	active = run.CreatedAt
	for _, u := range units {
		if u.UpdatedAt.After(active) {
			active = u.UpdatedAt
		}
	}
	switch {
	case err != nil:
		return active, err
	case cutoff != nil && !active.Before(*cutoff):
		return active, errRecent
	case run.Status == store.Completed || run.Kind == agent.RunKind && cutoff == nil:
		return active, nil
	case run.Kind != agent.RunKind:
		return active, obstacle("it is unfinished: resume it, or end it with llm-kit runs cancel " + run.ID)
	}
	open, err := agent.IsUnfinished(ctx, p.Engine, run.ID)
	if open {
		err = obstacle("its last turn is unfinished: resume it, or delete it with llm-kit runs delete " + run.ID)
	}
	return active, err
}
