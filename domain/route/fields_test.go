package route_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

func extrasOf(t *testing.T, object string) (extras map[string]json.RawMessage) {
	t.Helper()
	if err := json.Unmarshal([]byte(object), &extras); err != nil {
		t.Fatal(err)
	}
	return extras
}

func TestACapTakesOnlyFieldsKnownToBeFree(t *testing.T) {
	for extras, free := range map[string]bool{
		`{"top_p":0.5,"seed":1,"stop":["x"],"n":1}`:            true,
		`{"reasoning":{"summary":"auto","mode":"standard"}}`:   true,
		`{"generationConfig":{"topK":3}}`:                      true,
		`{"service_tier":"flex","enable_search":false}`:        true,
		`{"cache_control":{"type":"ephemeral"}}`:               true,
		`{"vouched":{"a":1}}`:                                  true,
		`{"coined_next_year":true}`:                            false,
		`{"web_search_options":{}}`:                            false,
		`{"serviceTier":"priority"}`:                           false,
		`{"service_tier":"fast"}`:                              false,
		`{"cached_content":"cachedContents/1"}`:                false,
		`{"reasoning":{"mode":"pro"}}`:                         false,
		`{"generationConfig":{"candidateCount":8}}`:            false,
		`{"cache_control":{"type":"ephemeral","ttl":"24h"}}`:   false,
		`{"context_management":[{"type":"compaction"}]}`:       false,
		`{"provider":{"only":["openai/priority"]}}`:            false,
		`{"tools":[{"type":"web_search"}],"max_tokens":99999}`: false,
	} {
		onClock(t, func(t *testing.T, r *rig) {
			r.call.Models[0].FreeFields = []string{"vouched"}
			r.call.Request.Extras = extrasOf(t, extras)
			if _, err := r.do(); err != nil {
				t.Errorf("%s with no cap: %v", extras, err)
			}
			r.call.Budget = budget.NewAccount(money.Dollar, budget.Cost{})
			if _, err := r.do(); free && err != nil || !free && !errors.Is(err, route.ErrUnbounded) {
				t.Errorf("%s under a cap: %v", extras, err)
			}
		}, answering())
	}
}

func TestDefaultsThatRaiseAPriceOrCutAPromptAreOverruled(t *testing.T) {
	const (
		whole   = `"plugins":[{"id":"context-compression","enabled":false}`
		offline = whole + `,{"id":"web","enabled":false}],`
	)
	for _, c := range []struct {
		kind        string
		limit       money.USD
		given, want string
	}{
		{"openai", money.Dollar, `null`, `{"service_tier":"default"}`},
		{"openai-responses", money.Dollar, `{"service_tier":"auto"}`, `{"service_tier":"default"}`},
		{"openai", money.Dollar, `{"service_tier":"flex"}`, `{"service_tier":"flex"}`},
		{"openai", money.Unlimited, `null`, `null`},
		{"deepseek", money.Dollar, `null`, `null`},
		{"openrouter", money.Unlimited, `null`, `{` + whole + `]}`},
		{"openrouter", money.Unlimited, `{"plugins":[{"id":"web"}]}`, `{"plugins":[{"id":"web"}]}`},
		{"openrouter", money.Dollar, `null`, `{` + offline + `"provider":{"max_price":{"completion":"6","prompt":"2","request":"0"}}}`},
		{
			"openrouter", money.Dollar, `{"provider":{"sort":"throughput","max_price":{"prompt":0.5,"completion":"60"}}}`,
			`{` + offline + `"provider":{"max_price":{"completion":"6","prompt":"0.5","request":"0"},"sort":"throughput"}}`,
		},
	} {
		model := answering()
		if _, err := askListed(t, c.kind, model, c.limit, extrasOf(t, c.given)); err != nil {
			t.Fatal(err)
		}
		if sent, _ := json.Marshal(model.Requests()[0].Extras); string(sent) != c.want {
			t.Errorf("%s with %s sent %s, want %s", c.kind, c.given, sent, c.want)
		}
	}
}

func TestTheDearestProviderThatOpenRouterMayPickIsReserved(t *testing.T) {
	bill := route.DefaultMaxOutput * 6 * money.Dollar / 1e6
	model := llmtest.New(llmtest.Text("ok").Usage(llm.Usage{Input: 5, Output: route.DefaultMaxOutput, Cost: &bill}))
	if res, err := askListed(t, "openrouter", model, money.Dollar, nil); err != nil || res.Cost.Spent != bill || res.Reserved < bill {
		t.Errorf("%+v, %v, want %s spent within the reservation", res, err, bill)
	}
}

// askListed calls a model that is listed at $1 and $3 for a million tokens.
func askListed(t *testing.T, kind string, model llm.Model, limit money.USD, extras map[string]json.RawMessage) (*route.Result, error) {
	t.Helper()
	e, _ := route.NewEntry("m", kind, "m")
	return route.New(route.Config{
		Open: func(context.Context, route.Entry) (route.Backend, error) { return route.Backend{Model: model}, nil },
		ListPrice: func(string, string) *budget.Price {
			return &budget.Price{Input: money.Dollar, Output: 3 * money.Dollar}
		},
	}).Do(t.Context(), route.Call{
		Models: []route.Entry{e}, Budget: budget.NewAccount(limit, budget.Cost{}),
		Request: llm.Request{Messages: []*llm.Message{llm.UserText("hi")}, Extras: extras},
	})
}

func TestAnOllamaCloudModelIsMeteredInAnyCase(t *testing.T) {
	for model, want := range map[string]route.Class{"m:Cloud": route.Metered, "m:120b-CLOUD": route.Metered, "cloudy:8b": route.Local} {
		if e, _ := route.NewEntry("m", "ollama", model); e.Class().Class != want {
			t.Errorf("%s is %s, want %s", model, e.Class().Class, want)
		}
	}
}
