package durable

import (
	"context"
	"errors"

	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Ready leaves a run pending for its next owner, under a new cap if one is given.
// It fails as [Engine.Resume] does.
func (e *Engine) Ready(ctx context.Context, id string, limit *money.USD) error {
	return e.leave(ctx, id, store.Pending, "", limit)
}

// Park leaves a run waiting, for a reason that a person must look into.
func (e *Engine) Park(ctx context.Context, id, reason string) error {
	return e.leave(ctx, id, store.Waiting, reason, nil)
}

// Explain records why a run is still pending, unless it has a reason already.
// It fails as [Engine.Resume] does.
func (e *Engine) Explain(ctx context.Context, id, reason string) error {
	r, err := e.Resume(ctx, id)
	if err != nil {
		return err
	}
	if r.Status == store.Pending && r.Reason == "" {
		err = r.stand(store.Pending, reason)
	}
	return errors.Join(err, r.Close())
}

func (e *Engine) leave(ctx context.Context, id string, status store.Status, reason string, limit *money.USD) error {
	r, err := e.Resume(ctx, id)
	if err != nil {
		return err
	}
	if limit != nil {
		r.Cap = *limit
	}
	if r.Status != store.Completed {
		err = r.stand(status, reason)
	}
	return errors.Join(err, r.Close())
}

// MayHaveRival reports whether an earlier owner of the run may have only stalled. It can
// then still do what it had recorded that it would.
func (u *Unit) MayHaveRival() bool { return u.run.lease.Lost != nil }

// whileOwned returns a context that ends if another process takes the run, so that
// calls and commands stop at once and not only at their next write.
func (r *Run) whileOwned(ctx context.Context) (_ context.Context, stop func()) {
	if r.lease.Lost == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-r.lease.Lost:
			cancel(&store.FencedError{Run: r.ID, Epoch: r.lease.Epoch})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
