package route_test

import (
	"context"
	"errors"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// loopingCLI calls through its door until it is stopped. Each call may cost 30, and costs 20.
type loopingCLI struct {
	harness.Runner
	billing harness.Billing
	visit   *route.Visit
	shut    bool
}

func (*loopingCLI) Capabilities() harness.Capabilities              { return harness.Capabilities{} }
func (*loopingCLI) Check(harness.Request) error                     { return nil }
func (c *loopingCLI) Probe(context.Context, string) harness.Billing { return c.billing }

func (c *loopingCLI) Run(ctx context.Context, req harness.Request) (*harness.Result, error) {
	if req.Upstream == nil {
		return &harness.Result{Response: &llm.Response{Message: llm.AssistantText("on my own login")}}, nil
	}
	for ctx.Err() == nil {
		if c.visit.Tab.Reserve(ctx, 30) == nil {
			c.visit.Tab.Settle(30, budget.Cost{Spent: 20}, route.CostListed, llm.Usage{})
		}
	}
	return nil, &llm.Error{Kind: llm.Cancelled}
}

func (c *loopingCLI) do(ctx context.Context, account *budget.Account) (*route.Result, error) {
	router := route.New(route.Config{
		Open: func(context.Context, route.Entry) (route.Backend, error) { return route.Backend{Runner: c}, nil },
		Door: func(_ context.Context, v route.Visit) (*harness.Upstream, func(), error) {
			c.visit = &v
			return &harness.Upstream{}, func() { c.shut = true }, nil
		},
	})
	e, _ := route.NewEntry("sonnet", route.KindClaude, "sonnet")
	return router.Do(ctx, route.Call{Models: []route.Entry{e}, Budget: account, Request: llm.Request{Messages: []*llm.Message{llm.UserText("hi")}}})
}

var apiKey = harness.Billing{Class: harness.Metered, Account: harness.Account{Kind: "anthropic", KeyEnv: "A_KEY"}}

func TestACLIWithAnAPIKeyIsHeldToTheCap(t *testing.T) {
	cli, account := &loopingCLI{billing: apiKey}, budget.NewAccount(100, budget.Cost{})
	res, err := cli.do(t.Context(), account)
	if want := (budget.Cost{Spent: 80}); !route.NeedsFunds(err) || len(res.Tries) != 1 || res.Cost != want || account.Cost() != want || !cli.shut {
		t.Fatalf("%v after %d tries, which cost %+v and were charged %+v", err, len(res.Tries), res.Cost, account.Cost())
	}
	if e := cli.visit.Entry; e.Kind != "anthropic" || e.KeyEnv != "A_KEY" || e.Model != "" {
		t.Errorf("the door served %+v", e)
	}
}

func TestOtherLoginsNeverGoThroughADoor(t *testing.T) {
	for name, c := range map[string]struct {
		billing harness.Billing
		limit   money.USD
		want    error
	}{
		"a subscription":      {harness.Billing{Class: harness.Subscription}, 100, nil},
		"an API key, no cap":  {apiKey, money.Unlimited, nil},
		"some other provider": {harness.Billing{Class: harness.Metered}, 100, route.ErrUnbounded},
	} {
		cli := &loopingCLI{billing: c.billing}
		if _, err := cli.do(t.Context(), budget.NewAccount(c.limit, budget.Cost{})); !errors.Is(err, c.want) || cli.visit != nil {
			t.Errorf("%s: %v, through %v", name, err, cli.visit)
		}
	}
}
