package worker

import (
	"context"
	"fmt"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/dispatch"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Desk hands runs to workers. All its fields are required.
type Desk struct {
	Engine   *durable.Engine
	Registry *route.Registry
	Sender   dispatch.Sender
}

// Submit hands a stored run to the workers, and returns at once. The run comes
// from its kind's Create, or has stopped and is to go on. From then on, a decision
// or a cancel wakes it by itself.
//
// A limit becomes the run's cap. While a process is working on the run, that fails
// with [store.ErrBusy].
func (d *Desk) Submit(ctx context.Context, id string, limit *money.USD) error {
	run, err := d.Engine.Store().Run(ctx, id)
	switch {
	case err != nil:
		return fmt.Errorf("run %s: %w", id, err)
	case run.Status == store.Completed:
		return fmt.Errorf("run %s has completed", id)
	case limit != nil || run.Status == store.Waiting && !run.Owned:
		if err := d.Engine.Ready(ctx, id, limit); err != nil {
			return err
		}
	}
	return d.Sender.Send(ctx, dispatch.Order{Run: id, Placed: d.placed(run)})
}

// placed reports whether a run is tied to what is on a machine. Unless its kind says otherwise, it is.
func (d *Desk) placed(run store.Run) bool {
	switch run.Kind {
	case pipeline.Kind:
		return false
	case job.Kind:
		return job.Placed(run, d.Registry)
	}
	return true
}
