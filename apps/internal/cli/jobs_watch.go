package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// watcher tells the user how a pass over a run goes, and how it ended.
type watcher struct {
	*app
	progress *progress
	started  bool
}

func runHeading(id string) string { return "Run " + id + ": " }

func (w *watcher) start(run *durable.Run) {
	w.started = true
	w.notef("%s%s, %s", runHeading(run.ID), plural(len(run.Units()), "job"), describeCap(run.Cap))
	w.progress.follow(run, job.Accepted)
}

// finish prints the run and the way on from here, and returns the exit that it earns.
func (w *watcher) finish(runner *job.Runner, id string, err error) error {
	w.progress.stop()
	if err != nil && w.started {
		return fmt.Errorf("%w\nTo go on: %s", err, w.jobsCommand("resume", id))
	}
	if err != nil {
		return err
	}
	// Whatever stopped the run, the user is owed its state.
	snap, err := job.Look(context.Background(), runner.Engine.Store(), runner.Redactor, id)
	if err != nil {
		return err
	}
	if err := w.printSnapshot(snap); err != nil {
		return err
	}
	w.noteRemedies(context.Background())
	w.noteNextStep(snap)
	switch {
	case snap.Run.Status == store.Pending:
		return exit(exitInterrupted, nil)
	case snap.Failures() > 0:
		return exit(exitFailed, nil)
	case snap.Run.Status == store.Waiting:
		return exit(exitWaiting, nil)
	}
	return nil
}

func (a *app) noteNextStep(snap *job.Snapshot) {
	resume, reason := a.jobsCommand("resume", snap.Run.ID), ""
	if snap.Run.Reason != nil {
		reason = ": " + *snap.Run.Reason
	}
	asked := a.noteQuestions(snap)
	switch status := snap.Run.Status; {
	case status == store.Waiting && strings.Contains(reason, budget.ErrExhausted.Error()):
		a.notef("The run is waiting%s.\nTo go on with a higher cap: %s --budget %s", reason, resume, higherCap(*snap.Budget.Cap).Decimal())
	case status == store.Waiting && (asked || snap.Counts[durable.Waiting] > 0):
		a.notef("To go on once it is answered: %s", resume)
	case status == store.Waiting:
		a.notef("The run is waiting%s\nOnce that is mended: %s", reason, resume)
	case status == store.Pending:
		a.notef("The run is unfinished%s.\nTo go on: %s", reason, resume)
	case status == store.Completed && !snap.Succeeded():
		a.notef("To run again the jobs that were not accepted: %s", a.jobsCommand("retry", snap.Run.ID))
	}
	if len(snap.Run.BaseRefs) > 0 && snap.Run.Status == store.Completed {
		a.notef("For the branches and the evidence: %s", a.jobsCommand("report", snap.Run.ID))
	}
}

// noteQuestions shows the first few open questions, and reports whether there are any.
func (a *app) noteQuestions(snap *job.Snapshot) bool {
	const few = 10
	open := 0
	for _, i := range snap.Interrupts {
		if i.Resolution != nil || i.Lapsed {
			continue
		}
		if open++; open <= few {
			payload, _ := json.Marshal(i.Payload) // It was JSON before it was redacted.
			a.notef("%s asks (%s): %.1000s\nThe answer must fit: %.1000s\nTo answer: %s --input JSON, or --reject",
				i.JobID, i.Kind, payload, i.RequestSchema, a.jobsCommand("resolve", snap.Run.ID+" "+i.ID))
		}
	}
	if open > few {
		a.notef("%d more are listed by %s --json.", open-few, a.jobsCommand("status", snap.Run.ID))
	}
	return open > 0
}

// jobsCommand returns a command about a run, ready to paste.
func (a *app) jobsCommand(verb, id string) string {
	command := a.commandOn("jobs", verb, id)
	if a.settings.Record != "" && (verb == "resume" || verb == "retry") {
		command += " --record " + shellWord(a.settings.Record)
	}
	return command
}
