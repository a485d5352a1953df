package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// forgetPage is how many keys are looked at, and at most deleted, at a time.
const forgetPage = 10_000

// ErrAnswersNeeded means that it cannot be told which answers a run needs.
var ErrAnswersNeeded = errors.New("answers are kept")

// Forgetting deletes the stored answers that no run in the store used. A pipeline
// that wants one of them later pays for it again.
type Forgetting struct {
	Engine *durable.Engine // Required.
	// Gone holds the ids of runs that count as deleted.
	Gone map[string]bool
	// DryRun only counts.
	DryRun bool
}

// Forget returns how many answers went, also with an error. While any pipeline is
// unfinished, or once one starts, it fails with [ErrAnswersNeeded].
func (f Forgetting) Forget(ctx context.Context) (answers int, err error) {
	values, can := f.Engine.Store().(store.ValuePruner)
	if !can {
		return 0, errors.New("this store cannot delete answers")
	}
	used, newest, err := f.used(ctx)
	if err != nil {
		return 0, err
	}
	for after := ""; ; {
		keys, err := values.ValueKeys(ctx, after, forgetPage)
		if err != nil || len(keys) == 0 {
			return answers, err
		}
		after = keys[len(keys)-1]
		if keys, err = f.unused(ctx, keys, used); err == nil && len(keys) > 0 && !f.DryRun {
			err = values.DeleteValues(ctx, keys, Kind, newest)
		}
		if errors.Is(err, store.ErrBusy) {
			return answers, fmt.Errorf("the other %w, since a pipeline has started: prune again when it has finished", ErrAnswersNeeded)
		} else if err != nil {
			return answers, err
		}
		answers += len(keys)
	}
}

// used returns all that the runs' rolls list, and the newest run of any pipeline.
func (f Forgetting) used(ctx context.Context) (used *idSet, newest string, err error) {
	runs, err := f.Engine.Store().Runs(ctx)
	if err != nil {
		return nil, "", err
	}
	runs = slices.DeleteFunc(runs, func(r store.Run) bool { return r.Kind != Kind || f.Gone[r.ID] })
	used, listed := &idSet{}, map[string]bool{}
	for _, run := range slices.Backward(runs) {
		if newest = run.ID; run.Status != store.Completed {
			return nil, "", fmt.Errorf("%w while run %s is unfinished: finish it, or end it with llm-kit runs cancel %[2]s", ErrAnswersNeeded, run.ID)
		}
	}
	for _, run := range runs {
		pages, found, err := readRoll(ctx, f.Engine.Store(), rollKey(run.ID), used)
		if err == nil {
			_, _, err = readRoll(ctx, f.Engine.Store(), trialRollKey(run.ID), used)
		}
		if err != nil {
			return nil, "", err
		}
		// A later run of the same pipeline has taken up what this one had, unless it was only a trial.
		pipeline := strings.TrimRight(run.ID, "0123456789")
		if listed[pipeline] = listed[pipeline] || pages > 0; !found && !listed[pipeline] {
			return nil, "", fmt.Errorf("%w, since run %s left no list of those that it used: "+
				"run its pipeline once more, or give them up with llm-kit runs delete %[2]s", ErrAnswersNeeded, run.ID)
		}
	}
	return used, newest, nil
}

// unused returns those of the keys that hold a note which is on no roll.
func (f Forgetting) unused(ctx context.Context, keys []string, used *idSet) (notes []string, err error) {
	size := len(digest())
	keys = slices.DeleteFunc(keys, func(key string) bool { return len(key) != size || used.has(shorten(key)) })
	for some := range slices.Chunk(keys, pageRows) {
		bodies, err := f.Engine.Store().Values(ctx, some...)
		if err != nil {
			return nil, err
		}
		for i, body := range bodies {
			// Other kinds of run may have keys of the same length.
			var n note
			if durable.Decode(body, &n) == nil && slices.Contains([]string{accepted, unchecked, rejected, abandoned}, n.State) {
				notes = append(notes, some[i])
			}
		}
	}
	return notes, nil
}
