package pipeline

import (
	"context"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// deletedKey marks a run's number as used. Were it given out again, an unfinished
// run with a higher one would be passed over, and its cap renewed.
func deletedKey(run string) string { return "deleted/" + run }

// Delete removes a completed run, with its roll and the rows that were submitted for it.
// Answers, and the copy of the output by which edits are found, are no run's own and stay.
func Delete(ctx context.Context, run *durable.Run) error {
	if err := run.Keep(deletedKey(run.ID), []byte("true")); err != nil {
		return err
	}
	return run.Delete(ctx, store.Keys{Exact: []string{bulletinKey(run.ID)}, Prefixes: []string{"pipeline/" + run.ID + "/", "pipeline/" + run.ID + "@"}})
}
