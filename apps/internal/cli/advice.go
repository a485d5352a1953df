package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile"
	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// watchModels is for the verbs that people run, and has a failure end with how to mend its model.
func (a *app) watchModels() { a.settings.Remedies = &wire.Remedies{} }

func (a *app) noteRemedies(ctx context.Context) {
	for _, line := range a.settings.Remedies.Take(ctx) {
		a.notef("%s", line)
	}
}

// advise follows a command's error with what to do about it.
func (a *app) advise(ctx context.Context, cmd *cobra.Command, err error) {
	a.noteRemedies(ctx)
	earlier, unfinished := errors.AsType[*job.UnfinishedError](err)
	switch {
	case unfinished:
		what, verb := "go on with", "resume"
		if earlier.Owned {
			what, verb = "see", "status"
		}
		a.notef("To %s it: %s\nTo give it up: %s\nTo start another beside it, add --again.",
			what, a.jobsCommand(verb, earlier.Run), a.jobsCommand("cancel", earlier.Run))
	case errors.Is(err, store.ErrNoRun) && cmd.Flags().NArg() > 0:
		a.noteOtherRuns(ctx, cmd.Flags().Args())
	case errors.Is(err, store.ErrExists) && cmd.Flags().Changed("run-id"):
		a.notef("For a new run, give another --run-id, or none. To go on with that one: %s resume RUN", cmd.Parent().CommandPath())
	}
}

// noteOtherRuns says which run a wrong id may have meant.
func (a *app) noteOtherRuns(ctx context.Context, args []string) {
	const searched, shown = 200, 3
	var ids []string
	if err := wire.Run(ctx, a.settings, func(engine *durable.Engine) error {
		runs, err := engine.List(ctx, searched)
		for _, run := range runs {
			ids = append(ids, run.ID)
		}
		return err
	}); err != nil {
		return
	}
	typed := args[max(0, slices.IndexFunc(args, func(arg string) bool { return !slices.Contains(ids, arg) }))]
	meant, near := spell.Nearest(typed, ids)
	if at := slices.IndexFunc(ids, func(id string) bool { return typed != "" && strings.HasPrefix(id, typed) }); at >= 0 {
		meant, near = ids[at], true
	}
	switch {
	case near && meant != typed:
		a.notef("Did you mean %s?", meant)
		return
	case len(ids) > 0:
		a.notef("The latest runs here are %s. To list more: llm-kit runs", strings.Join(ids[:min(shown, len(ids))], ", "))
	default:
		a.notef("The store %s has no runs.", a.settings.StorePath())
	}
	if other := a.settings.NearbyStore(ctx, a.settings.Env.Dir); other != "" {
		a.notef("If it was started in another directory, add --store %s", shellWord(other))
	}
}

// explainFile replaces the faults of a file that is absent, or of another kind than verb
// reads, which is "jobs" or "pipeline".
func explainFile(verb, path string, faults error) error {
	if faults == nil {
		return nil
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w\nTo write a starter: llm-kit init %s", faults, map[string]string{"jobs": "--jobs", "pipeline": "--pipeline TABLE"}[verb])
	}
	kind := kit.FileKind(path)
	switch {
	case kind != "" && kind != verb:
		return fmt.Errorf("%s is a %s file: use llm-kit %[2]s run %[3]s", path, kind, shellWord(path))
	case kind == "" && !strings.HasSuffix(path, ".json") && tablefile.File{Path: path}.Check() == nil: // Our own files may be JSON too.
		return fmt.Errorf("%s is a table, and a pipeline file must say what to ask about its rows.\nTo write one: llm-kit init --pipeline %s", path, shellWord(path))
	}
	return faults
}
