package gateway_test

import (
	"context"
	"fmt"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// mainIsDown is a [gateway.Carrier] whose server "main" fails. A real one sends the
// client's request, and relays the reply.
type mainIsDown struct{}

func (mainIsDown) Check(*gateway.Tier) error      { return nil }
func (mainIsDown) Unbounded(*gateway.Tier) string { return "" }

func (mainIsDown) Send(_ context.Context, t *gateway.Tier, _ int) (*llm.Usage, bool, *llm.Error) {
	if t.ID == "main" {
		return nil, false, &llm.Error{Kind: llm.Unreachable, Unbilled: true}
	}
	return &llm.Usage{Input: 600, Output: 400}, true, nil
}

// A request falls back through its group's tiers, and is held to its key's cap.
func ExampleGateway_Serve() {
	ctx := context.Background()
	var entries []route.Entry
	for i, id := range []string{"main", "spare"} {
		e, _ := route.NewEntry(id, route.KindCompatible, "m")
		e.Group, e.Order, e.Price = "chat", i+1, &budget.Price{Input: money.Dollar, Output: money.Dollar}
		entries = append(entries, e)
	}
	g := gateway.New(gateway.Config{})
	chat := g.Groups(route.New(route.Config{}), entries, gateway.Consents{})[0]

	store := newMemory() // Or a store from package sqlite or postgres.
	secret, _ := gateway.CreateKey(ctx, store, meter.Key{Name: "app", Cap: money.Cent, Period: meter.Daily})
	keys, _ := gateway.OpenMeter(ctx, gateway.MeterConfig{Store: store})
	defer func() { _ = keys.Close(ctx) }()
	caller, _ := keys.Caller(ctx, secret)

	request := gateway.Request{Caller: caller, Group: chat, Input: 1000, MaxTokens: 1000, Carrier: mainIsDown{}}
	out := g.Serve(ctx, &request)
	fmt.Println(out.Tier.ID, out.Cost.Spent)

	request.Input = 50_000 // Five cents, so it is never sent.
	fmt.Println(g.Serve(ctx, &request).Refusal.Reason)
	// Output:
	// spare $0.001
	// spend_cap
}
