package tracing

import (
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// What the conventions have no name for.
const (
	turnKey  attribute.Key = "llm_kit.turn"
	stopKey  attribute.Key = "llm_kit.stop"
	spentKey attribute.Key = "llm_kit.cost.spent_usd"
	heldKey  attribute.Key = "llm_kit.cost.held_usd"
)

func model(e agent.Event) []attribute.KeyValue {
	return []attribute.KeyValue{provider(e.Provider), semconv.GenAIRequestModel(e.Model)}
}

// request is what the conventions require of a span from its start, where a sampler can see it.
func request(e agent.Event) []attribute.KeyValue {
	attrs := model(e)
	if e.Streamed {
		attrs = append(attrs, semconv.GenAIRequestStream(true))
	}
	if e.Structured {
		attrs = append(attrs, semconv.GenAIOutputTypeJSON)
	}
	return attrs
}

// provider gives a kind the conventions' name, where that differs from ours.
func provider(kind string) attribute.KeyValue {
	switch kind {
	case "openai-responses":
		return semconv.GenAIProviderNameOpenAI
	case "gemini":
		return semconv.GenAIProviderNameGCPGemini
	case "xai":
		return semconv.GenAIProviderNameXAI
	}
	return semconv.GenAIProviderNameKey.String(kind)
}

func tool(e agent.Event) []attribute.KeyValue {
	return []attribute.KeyValue{semconv.GenAIToolName(e.Tool), semconv.GenAIToolCallID(e.CallID), semconv.GenAIToolType("function")}
}

// spending leaves out what is zero, which may only mean that it was not reported.
func spending(e agent.Event) (attrs []attribute.KeyValue) {
	count := func(key attribute.Key, tokens int64) {
		if tokens > 0 {
			attrs = append(attrs, key.Int64(tokens))
		}
	}
	cost := func(key attribute.Key, amount money.USD) {
		if amount > 0 {
			attrs = append(attrs, key.Float64(float64(amount)/float64(money.Dollar)))
		}
	}
	if u := e.Usage; u != nil {
		count(semconv.GenAIUsageInputTokensKey, u.Prompt()) // By convention it includes the cached ones.
		count(semconv.GenAIUsageCacheReadInputTokensKey, u.CacheRead)
		count(semconv.GenAIUsageCacheCreationInputTokensKey, u.CacheWrite)
		count(semconv.GenAIUsageOutputTokensKey, u.Output)
		count(semconv.GenAIUsageReasoningOutputTokensKey, u.Reasoning)
	}
	cost(spentKey, e.Cost.Spent)
	cost(heldKey, e.Cost.Held)
	return attrs
}
