package route

import (
	"context"
	"fmt"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Order is a call made ready for a batch. The caller reserves and submits it.
type Order struct {
	Entry   Entry
	Request llm.Request
	// Worst is the most that it can cost, at the batch price.
	Worst money.USD
}

// BatchPrice is what a batch API charges for what a live call bills at p.
func BatchPrice(p budget.Price) budget.Price {
	half := func(full money.USD) money.USD { return (full + 1) / 2 }
	return budget.Price{Input: half(p.Input), Output: half(p.Output), CacheHit: half(p.CacheHit), CacheWrite: half(p.CacheWrite)}
}

// Order selects a call's model as Do would, and bounds its cost in a batch.
func (r *Router) Order(ctx context.Context, call Call) (Order, error) {
	targets, _, err := r.plan(ctx, &call)
	if err != nil {
		return Order{}, err
	}
	t := &targets[0]
	if _, err := r.Batcher(ctx, t.Entry); err != nil {
		return Order{}, err
	}
	t.tariff.Price = BatchPrice(t.tariff.Price)
	err = t.bound(call.Budget.Capped())
	return Order{Entry: t.Entry, Request: t.request, Worst: t.worst}, err
}

// Batcher returns an entry's batch API.
func (r *Router) Batcher(ctx context.Context, e Entry) (llm.Batcher, error) {
	backend, err := r.open(ctx, e)
	if err == nil && backend.Batcher == nil {
		err = fmt.Errorf("model %s is of kind %s, and only openai and anthropic have a batch API", e.ID, e.Kind)
	}
	return backend.Batcher, err
}

// Conclude judges and prices the result of an order, as Do does that of a try.
// It reads the call's Schema, and the order's Entry and Worst.
func (r *Router) Conclude(call *Call, order Order, result llm.BatchResult) Outcome {
	t := &target{Entry: order.Entry, class: order.Entry.Class(), worst: order.Worst}
	t.tariff = r.tariff(&t.Entry, t.class.Class)
	t.tariff.Price = BatchPrice(t.tariff.Price)
	out := Outcome{Try: t.try(), Response: result.Response, Last: true}
	if result.Err != nil {
		out.Err, out.Response = r.failure(result.Err)
	}
	r.conclude(call, t, &out)
	return out
}
