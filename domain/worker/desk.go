package worker

import (
	"context"
	"errors"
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
	}
	order, err := d.orderFor(ctx, run)
	if err != nil {
		return fmt.Errorf("run %s: %w", id, err)
	}
	if limit != nil || !run.Owned && (run.Status == store.Waiting || run.Reason != "") {
		if err := d.Engine.Ready(ctx, id, limit); err != nil {
			return err
		}
	}
	return d.Sender.Send(ctx, order)
}

// orderFor says how a run is tied to what is on a machine.
func (d *Desk) orderFor(ctx context.Context, run store.Run) (order dispatch.Order, err error) {
	switch order.Run = run.ID; run.Kind {
	case pipeline.Kind:
		order.Placed, err = pipeline.Placed(ctx, d.Engine.Store(), run.ID)
		order.Anew = true // It leaves nothing on a worker.
	case job.Kind:
		order.Placed = job.Placed(run, d.Registry)
	case pipeline.ChunkKind:
		err = errors.New("it is a chunk of a pipeline: submit the pipeline's run")
	default:
		order.Placed = true
	}
	return order, err
}
