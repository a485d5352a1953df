package wire_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

func TestFault23RunningTotals(t *testing.T) {
	early := map[string]func(usage string) string{
		"openai":           func(u string) string { return wiretest.Data(`{"choices":[{"delta":{}}],"usage":%s}`, u) },
		"openai-responses": func(u string) string { return wiretest.Typed("response.created", `"response":{"usage":%s}`, u) },
		"anthropic":        func(u string) string { return wiretest.Typed("message_start", `"message":{"usage":%s}`, u) },
		"gemini":           func(u string) string { return wiretest.Data(`{"usageMetadata":%s}`, u) },
	}
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) {
		usage := func(first, last string) *llm.Usage {
			return answer(t, d.Kind, early[d.Kind](first)+d.OpenText+d.Text("Hi")+d.Finish(d.Stop, last)+d.End).Usage
		}
		want := &llm.Usage{Input: 10, Output: 5}
		equal(t, "zero, then real", usage(d.Usage(0, 0, 0), d.Usage(10, 0, 5)), want)
		equal(t, "repeated", usage(d.Usage(10, 0, 1), d.Usage(10, 0, 5)), want)
		equal(t, "absent", usage("null", "null"), nil)
		equal(t, "only zeros", usage(d.Usage(0, 0, 0), d.Usage(0, 0, 0)), nil)
		if d.Kind != "openai-responses" { // It counts only at the end.
			equal(t, "counted before the output", usage(d.Usage(10, 0, 1), "null"), &llm.Usage{Input: 10, Output: 1, Partial: true})
		}
	})
	d := wiretest.Messages()
	resp := answer(t, d.Kind, early[d.Kind](d.Usage(20, 80, 1))+d.Text("Hi")+d.Finish(d.Stop, `{"output_tokens":5}`))
	equal(t, "a later count of one field", resp.Usage, &llm.Usage{Input: 20, CacheRead: 80, Output: 5})
	resp = answer(t, "kimi", wiretest.Data(`{"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop","usage":%s}]}`, wiretest.Chat().Usage(10, 0, 5)))
	equal(t, "usage inside the choice", resp.Usage, &llm.Usage{Input: 10, Output: 5})
}

func checkUsage(t *testing.T, d wiretest.Dialect, usage string, want llm.Usage) {
	t.Helper()
	equal(t, usage, answer(t, d.Kind, d.OpenText+d.Text("Hi")+d.Finish(d.Stop, usage)+d.End).Usage, &want)
}

func TestFault24CachedTokens(t *testing.T) {
	read, written := llm.Usage{Input: 20, CacheRead: 80, Output: 5}, llm.Usage{Input: 20, CacheRead: 50, CacheWrite: 30, Output: 5}
	eachDialect(t, func(t *testing.T, d wiretest.Dialect) { checkUsage(t, d, d.Usage(20, 80, 5), read) })
	chat := wiretest.Chat()
	checkUsage(t, chat, `{"prompt_tokens":100,"prompt_cache_hit_tokens":80,"completion_tokens":5}`, read)
	checkUsage(t, chat, `{"prompt_tokens":"100","cached_tokens":80.0,"completion_tokens":5}`, read)
	checkUsage(t, chat, `{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":50,"cache_write_tokens":30},"completion_tokens":5}`, written)
	checkUsage(t, wiretest.Responses(), `{"input_tokens":100,"input_tokens_details":{"cached_tokens":50,"cache_write_tokens":30},"output_tokens":5}`, written)
	checkUsage(t, wiretest.Messages(), `{"input_tokens":20,"cache_read_input_tokens":50,"cache_creation_input_tokens":30,"output_tokens":5}`, written)
}

func TestFault25ReasoningTokens(t *testing.T) {
	chat, responses, gemini := wiretest.Chat(), wiretest.Responses(), wiretest.Gemini()
	want := llm.Usage{Input: 10, Output: 45, Reasoning: 40}
	checkUsage(t, chat, `{"prompt_tokens":10,"completion_tokens":5,"completion_tokens_details":{"reasoning_tokens":40},"total_tokens":55}`, want)
	checkUsage(t, chat, `{"prompt_tokens":10,"completion_tokens":45,"completion_tokens_details":{"reasoning_tokens":40},"total_tokens":55}`, want)
	checkUsage(t, chat, `{"prompt_tokens":10,"completion_tokens":5,"completion_tokens_details":{"reasoning_tokens":40}}`, want)
	checkUsage(t, responses, `{"input_tokens":10,"output_tokens":5,"output_tokens_details":{"reasoning_tokens":40},"total_tokens":55}`, want)
	checkUsage(t, responses, `{"input_tokens":10,"output_tokens":45,"output_tokens_details":{"reasoning_tokens":40},"total_tokens":55}`, want)
	checkUsage(t, wiretest.Messages(), `{"input_tokens":10,"output_tokens":45,"output_tokens_details":{"thinking_tokens":40}}`, want)
	checkUsage(t, gemini, `{"promptTokenCount":10,"candidatesTokenCount":5,"thoughtsTokenCount":40,"totalTokenCount":55}`, want)
	checkUsage(t, gemini, `{"promptTokenCount":7,"toolUsePromptTokenCount":3,"candidatesTokenCount":5,"thoughtsTokenCount":40,"totalTokenCount":55}`, want)
	checkUsage(t, gemini, `{"promptTokenCount":10,"candidatesTokenCount":40,"thoughtsTokenCount":5}`, llm.Usage{Input: 10, Output: 45, Reasoning: 5})
}

func TestReportedCost(t *testing.T) {
	for fields, want := range map[string]*money.USD{
		`"cost":1.5e-6`:          new(money.USD(1500)),
		`"cost_in_usd_ticks":11`: new(money.USD(2)),
		`"cost":0.000001,"is_byok":true,"cost_details":{"upstream_inference_cost":0.00002}`: new(money.USD(21000)),
		`"cost":0.000001,"is_byok":true`: nil,
		`"cost":-1`:                      nil,
	} {
		checkUsage(t, wiretest.Chat(), `{"prompt_tokens":10,"completion_tokens":5,`+fields+"}", llm.Usage{Input: 10, Output: 5, Cost: want})
	}
}
