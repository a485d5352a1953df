package providers

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func newRouter() *route.Router {
	return route.New(route.Config{Open: func(_ context.Context, e route.Entry) (route.Backend, error) {
		s, err := kit.NewService(e.Endpoint)
		return route.Backend{Model: s}, err
	}})
}

func priced(kind, base string, price budget.Price) route.Entry {
	return route.Entry{ID: kind, Endpoint: at(kind, base), Price: &price}
}

func TestFault07AHitCapIsNotRetried(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{
			Reasoning: "Hmm", Finish: modelserver.Length, Usage: &modelserver.Usage{Input: 10, Output: 64, Reasoning: 64},
		}))
		entry := priced(d.Kind, server.URL, budget.Price{Output: money.Dollar})
		res, err := newRouter().Do(t.Context(), route.Call{Models: []route.Entry{entry}, Request: hello()})
		if e, ok := errors.AsType[*llm.Error](err); !ok || e.Kind != llm.CutOff || server.Count() != 1 || res.Cost.Spent != 64_000 {
			t.Errorf("Do() = %v after %d requests, costing %+v", err, server.Count(), res.Cost)
		}
	})
}

func TestFault24EachTokenIsPricedOnce(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{
			Text: "Hi", Usage: &modelserver.Usage{Input: 20, CacheRead: 80, Output: 45, Reasoning: 40},
		}))
		entry := priced(d.Kind, server.URL, budget.Price{Input: money.Dollar, CacheHit: money.Dollar / 10, Output: 2 * money.Dollar})
		res, err := newRouter().Do(t.Context(), route.Call{Models: []route.Entry{entry}, Request: hello()})
		if want := (budget.Cost{Spent: 20*1000 + 80*100 + 45*2000}); err != nil || res.Cost != want {
			t.Errorf("Do() = %v, costing %+v, want %+v", err, res.Cost, want)
		}
	})
}

func TestFault26WorstCaseIsReserved(t *testing.T) {
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		var arrived sync.WaitGroup // No reply comes until three calls are in flight.
		arrived.Add(3)
		server := modelserver.Start(t, func(r modelserver.Request) modelserver.Reply {
			if r.Number <= 3 {
				arrived.Done()
			}
			arrived.Wait()
			return modelserver.Reply{Text: "Hi", Usage: &modelserver.Usage{Input: 10, Output: r.MaxTokens}}
		})
		call := route.Call{
			Models:  []route.Entry{priced(d.Kind, server.URL, budget.Price{Output: 100 * money.Dollar})},
			Request: hello(), Budget: budget.NewAccount(money.Dollar, budget.Cost{}),
		}
		call.Request.MaxTokens = 3000 // $0.30
		router := newRouter()
		var (
			wg       sync.WaitGroup
			answered atomic.Int32
		)
		for range 20 {
			wg.Go(func() {
				if _, err := router.Do(t.Context(), call); err == nil {
					answered.Add(1)
				}
			})
		}
		wg.Wait()
		if cost := call.Budget.Cost(); server.Count() != 3 || answered.Load() != 3 || cost != (budget.Cost{Spent: money.Dollar * 9 / 10}) {
			t.Errorf("%d calls started and %d were answered, costing %+v", server.Count(), answered.Load(), cost)
		}
	})
}

func TestFault19AFallbackTakesOverAToolLoop(t *testing.T) {
	first := modelserver.Start(t, modelserver.Sequence(
		modelserver.Reply{Reasoning: "Private.", Calls: []modelserver.Call{{Name: "ls"}}}, modelserver.Reply{Status: 402},
	))
	second := modelserver.Start(t, modelserver.Say("Done."))
	router := newRouter()
	call := route.Call{Request: hello(), Models: []route.Entry{priced("anthropic", first.URL, budget.Price{}), priced("gemini", second.URL, budget.Price{})}}
	call.Request.Tools = []*llm.Tool{{Name: "ls"}}
	res, err := router.Do(t.Context(), call)
	if err != nil {
		t.Fatal(err)
	}
	result := &llm.ToolResult{CallID: res.Response.Message.Calls()[0].ID, Name: "ls", Content: "a.txt"}
	call.Request.Messages = append(call.Request.Messages, res.Response.Message,
		&llm.Message{Role: llm.RoleTool, Parts: []llm.Part{{Kind: llm.PartToolResult, Result: result}}})
	if res, err = router.Do(t.Context(), call); err != nil || res.Response.Message.Text() != "Done." {
		t.Fatalf("Do() = %+v, %v", res, err)
	}
	if body := string(first.Requests()[1].Body); !strings.Contains(body, `"thinking":"Private.","signature"`) {
		t.Errorf("Anthropic got %s", body)
	}
	if body := string(second.Requests()[0].Body); strings.Contains(body, "Private.") || !strings.Contains(body, "skip_thought_signature_validator") {
		t.Errorf("Gemini got %s", body)
	}
}

func TestARegistryEntryChoosesKindAndDialect(t *testing.T) {
	server := modelserver.Start(t, modelserver.Say("Hi"))
	p := clitest.New(t, "OPENAI_API_KEY=dummy-usual", "ANTHROPIC_API_KEY=dummy-usual", "GEMINI_API_KEY=dummy-usual", "XAI_API_KEY=dummy-usual")
	for _, c := range []struct{ fields, path, says string }{
		{"kind: openai", "/v1/chat/completions", `"max_completion_tokens":10`},
		{"kind: openai, cap_field: max_tokens", "/v1/chat/completions", `"max_tokens":10`},
		{"kind: openai-responses", "/v1/responses", `"max_output_tokens":10`},
		{"kind: xai, dialect: responses", "/v1/responses", `"max_output_tokens":10`},
		{"dialect: responses", "/v1/responses", `"max_output_tokens":10`},
		{"kind: anthropic", "/v1/messages", `"max_tokens":10`},
		{"kind: gemini", "/v1/models/m:streamGenerateContent", `"maxOutputTokens":10`},
	} {
		p.Registry("a: {" + c.fields + ", model: m, max_output_tokens: 10, base_url: " + server.URL + "/v1}")
		out := p.Run("ask", "-m", "a", "hi").Exits(0)
		sent := server.Requests()[server.Count()-1]
		if !strings.Contains(out.Stdout, "Hi") || sent.Path != c.path || !strings.Contains(string(sent.Body), c.says) {
			t.Errorf("%s printed %q after sending to %s: %s", c.fields, out.Stdout, sent.Path, sent.Body)
		}
		for name, values := range sent.Header {
			if strings.Contains(values[0], "dummy-usual") {
				t.Errorf("%s sent the kind's usual key to another host, in %s", c.fields, name)
			}
		}
	}
	p.Registry("a: {kind: gemini, dialect: responses, model: m, base_url: " + server.URL + "}")
	p.Run("ask", "-m", "a", "hi").Exits(2, "model-endpoints.yaml:2", "one dialect only")
}

func TestListPrices(t *testing.T) {
	models := map[string]string{
		"openai": "gpt-5-mini", "openai-responses": "gpt-5-mini", "anthropic": "claude-haiku-4-5", "gemini": "models/gemini-2.5-flash",
		"openrouter": "openai/gpt-4o-mini", "xai": "grok-4.3", "deepseek": "deepseek-v4-flash", "kimi": "kimi-k2.6", "glm": "glm-4.7",
	}
	for _, p := range llm.Providers {
		if p.SelfHosted || p.BaseURL == "" {
			continue
		}
		price := kit.ListPrice(p.Kind, models[p.Kind])
		if price == nil || price.CacheHit <= 0 || price.CacheHit >= price.Input || price.Input > price.CacheWrite || price.Input >= price.Output {
			t.Errorf("%s: %+v", p.Kind, price)
		}
	}
	want := budget.Price{Input: money.Dollar, Output: 5 * money.Dollar, CacheHit: money.Dollar / 10, CacheWrite: money.Dollar * 5 / 4}
	if got := kit.ListPrice("anthropic", "claude-haiku-4-5-20251001"); got == nil || *got != want {
		t.Errorf("a snapshot costs %+v, want %+v", got, want)
	}
	for _, unknown := range [][2]string{{"openai", "gpt-5-mini-20990101"}, {"ollama", "gpt-5-mini"}, {"openai", ""}} {
		if got := kit.ListPrice(unknown[0], unknown[1]); got != nil {
			t.Errorf("%q costs %+v, want no price", unknown, got)
		}
	}
}

func TestPricesThatTheCatalogueUnderstatesOrLacks(t *testing.T) {
	million := llm.Usage{Input: 1e6, Output: 1e6}
	for _, c := range []struct {
		kind, model string
		cents       money.USD
	}{
		{"deepseek", "deepseek-v4-pro", 528},
		{"deepseek", "deepseek-v4-flash", 150},
		{"gemini", "gemini-3.7-flash", 900},
		{"anthropic", "claude-sonnet-5-5", 1200},
		{"openai-responses", "gpt-6.1-sol", 1200},
	} {
		if price := kit.ListPrice(c.kind, c.model); price == nil || price.Cost(million) != c.cents*money.Cent || price.CacheWrite < price.Input {
			t.Errorf("%s costs %+v, want %s for a million tokens each way", c.model, price, c.cents*money.Cent)
		}
	}
}
