package completion_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func fault(status int, message string, header ...string) modelserver.Script {
	r := modelserver.Reply{Status: status, Text: message, Header: http.Header{}}
	if len(header) > 0 {
		r.Header.Set(header[0], header[1])
	}
	return reply(r)
}

var withCost = reply(modelserver.Reply{Status: 200, Header: http.Header{"Content-Type": {"application/json"}}, Body: `{"model": "large", "choices": [
	{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Hello."}}],
	"usage": {"prompt_tokens": 3, "completion_tokens": 2, "cost": 0.00025}}`})

func TestAnswers(t *testing.T) {
	const done = "0 completed"
	check(t, []call{
		{
			name: "by model", request: v2(`"model": "free", "system": "Be brief. Größe 😀"`), want: done,
			sent:   object{"model": "small", "max_tokens": 4096, "user": nil},
			result: object{"output.text": "Hello.", "resolved.model_verified": true, "usage.input_tokens": 30, "usage.total_tokens": 35, "cost.class": "local", "cost.usd": 0},
		},
		{
			name: "by selection", request: v2(`"selection": "notes.summary"`), want: done, sent: object{"reasoning_effort": "low"},
			result: object{"resolved.effort.source": "selection", "cost.class": "metered", "cost.usd": nil},
		},
		{
			name: "personal selection", request: v2(`"selection": "notes.title"`), want: done, sent: object{"model": "acme/other", "reasoning_effort": "high"},
			files: files{localFile: "version: 1\nselections: {notes.title: {model: narrow, effort: high}}"},
		},
		{name: "null for absent", request: v2(`"model": "free", "selection": null, "mode": null, "max_tokens": null, "consent": false`), want: done},
		{
			name: "another root", request: v2(`"model": "keyless", "project_root": "sub", "file": "m.yml"`), want: done,
			files: files{"sub/m.yml": models, "sub/.llm-kit/.env": "UNSET_KEY=" + acmeKey},
		},
		{name: "model file with BOM and CRLF", request: v2(`"model": "free"`), files: files{modelFile: "\ufeff" + strings.ReplaceAll(models, "\n", "\r\n")}, want: done},
		{name: "request with BOM", request: "\ufeff" + v2(`"model": "free"`) + "\r\n", want: done, before: "4 protocol"},

		{name: "own effort", request: v2(`"selection": "notes.summary", "effort": "high"`), want: done, sent: object{"reasoning_effort": "high"}},
		{name: "null effort", request: v2(`"selection": "notes.summary", "effort": null`), want: done, sent: object{"reasoning_effort": nil}},
		{name: "not the entry's effort", request: v2(`"model": "paid"`), want: done, sent: object{"reasoning_effort": nil}},
		{name: "effort none", request: v2(`"model": "ninfer", "effort": "none"`), want: done, sent: object{"reasoning_effort": "none"}},
		{name: "nested effort", request: v2(`"model": "nested", "effort": "low"`), want: done, sent: object{"chat_template_kwargs": object{"x": 1, "reasoning_effort": "low"}}},

		{name: "cap of the request", request: v2(`"model": "capped", "max_tokens": 999999`), want: done, sent: object{"max_tokens": 999999}},
		{name: "cap of the row", request: v2(`"model": "capped"`), want: done, sent: object{"max_tokens": 900}},
		{name: "cap of the extras", request: v2(`"model": "extras"`), want: done, sent: object{"max_tokens": 700, "top_p": 0.5}},

		{name: "another model answers", request: v2(`"model": "free"`), script: reply(modelserver.Reply{Text: "Hi", Model: "tiny"}), want: done, result: object{"resolved.model_verified": false}},
		{name: "billed cost", request: v2(`"model": "billed"`), script: withCost, want: done, result: object{"cost.usd": 0.00025, "cost.source": "provider"}},
		{name: "estimated cost", request: v2(`"model": "paid"`), script: withCost, want: done, result: object{"cost.usd": nil, "cost.estimated_usd": 0.00025}},
		{name: "consent to local", request: v2(`"model": "free", "consent": true`), want: done, result: object{"consent.applied": true}},
		{name: "consent to metered", request: v2(`"model": "paid", "consent": true`), files: files{"consent.json": noCI}, env: consentFile, want: done},
	})
}

func TestSchemas(t *testing.T) {
	request, bug := v2(`"model": "free", "system": "Sort it.", "output_schema": `+labelSchema), object{"output.structured": object{"label": "bug"}}
	const violation = "1 failed output-contract-violation "
	check(t, []call{
		{name: "valid", request: request, script: say(`{"label": "bug"}`), want: "0 completed", result: bug},
		{name: "fenced", request: request, script: say("```json\n{\"label\": \"bug\"}\n```"), want: "0 completed", result: bug},
		{name: "stray comma", request: request, script: say(`{"label": "bug",}`), want: "0 completed", result: bug},
		{name: "wrong value", request: request, script: say(`{"label": "bugs"}`), want: violation + "stop", says: "label"},
		{name: "prose", request: request, script: say("It is a bug."), want: violation + "stop", result: object{"output.text": "It is a bug."}},
		{name: "cut off", request: request, script: reply(modelserver.Reply{Text: `{"label": "bug"`, Finish: modelserver.Length}), want: violation + "length"},
		{name: "cut off yet valid", request: request, script: reply(modelserver.Reply{Text: `{"label": "bug"}`, Finish: modelserver.Length}), want: violation + "length", before: "0 completed"},
	})
}

func TestFailures(t *testing.T) {
	paid := v2(`"model": "paid"`)
	check(t, []call{
		{
			name: "cut off", request: paid, script: reply(modelserver.Reply{Text: "Hel", Finish: modelserver.Length}),
			want: "1 failed execution length", before: "0 completed", result: object{"output.text": "Hel", "usage.output_tokens": 5},
		},
		{name: "cap used up", request: paid, script: reply(modelserver.Reply{Reasoning: "Hm", Finish: modelserver.Length}), want: "1 failed execution length"},
		{name: "empty", request: paid, script: say(""), want: "1 failed execution stop", before: "0 completed"},
		{name: "filtered", request: paid, script: reply(modelserver.Reply{Text: "No.", Finish: "content_filter"}), want: "1 failed execution content_filter", before: "0 completed"},
		{name: "401", request: paid, script: fault(401, "Incorrect API key: "+acmeKey), want: "3 failed auth"},
		{name: "402", request: paid, script: fault(402, "Insufficient credits"), want: "3 failed insufficient_credit"},
		{name: "403", request: paid, script: reply(modelserver.Reply{Status: 403, Body: `{"error": {"message": "No."}}`}), want: "3 failed insufficient_credit"},
		{name: "403 about the key", request: paid, script: fault(403, "This API key lacks permission"), want: "3 failed auth", before: "3 failed insufficient_credit"},
		{name: "429", request: paid, script: fault(429, "Slow down"), want: "3 failed rate_limit"},
		{name: "429 from a full queue", request: paid, script: fault(429, "The queue is full"), want: "3 failed backpressure"},
		{name: "429 in the status's own words", request: paid, script: fault(429, "Too many requests"), want: "3 failed rate_limit", before: "3 failed backpressure"},
		{name: "503 with a wait", request: paid, script: fault(503, "Busy", "Retry-After", "1"), want: "3 failed backpressure", result: object{"halt.retry_after_s": 1}},
		{name: "400", request: paid, script: fault(400, "Unknown field"), want: "1 failed execution", says: "Unknown field"},
		{name: "500", request: paid, script: fault(500, "Oops"), want: "1 failed execution", result: object{"output": nil, "usage.input_tokens": nil}},
		{name: "no server", request: v2(`"model": "down"`), want: "1 failed execution"},
		{name: "no key", request: v2(`"model": "keyless"`), want: "1 failed execution", says: "UNSET_KEY"},
		{name: "no program", request: v2(`"model": "claude"`), want: "1 failed execution", says: "LLM_KIT_CLAUDE_EXECUTABLE"},
		{name: "timeout", request: v2(`"model": "paid", "timeout_s": 0.2`), script: reply(modelserver.Reply{Hang: true}), want: "1 failed timeout", before: "1 failed execution"},
	})
}

func TestConsentFlagsAndOverrides(t *testing.T) {
	overrides := []string{"LLM_KIT_MODEL_OVERRIDES_FILE=o.yaml"}
	file := func(text string) files { return files{"o.yaml": "schema_version: 1\n" + text} }
	checkAlone(t, []call{
		{name: "allow refuses", request: v2(`"model": "paid"`), args: []string{"--allow", "local"}, want: "4 consent"},
		{name: "allow permits", request: v2(`"model": "paid"`), args: []string{"--allow", "metered"}, want: "0 completed", result: object{"consent.opted_in": true}},
		{name: "two consents", request: v2(`"model": "paid", "consent": true`), args: []string{"--allow", "metered"}, want: "4 protocol"},
		{name: "consent in protocol 1", request: v1(`"endpoint": "paid"`), args: []string{"--consent"}, want: "4 consent"},
		{name: "consent picks", args: []string{"--models", "paid,free", "--consent", "--prompt", "x"}, want: "0 completed completed", result: object{"entry": "free"}},

		{name: "disabled CLI", args: []string{"--models", "claude/opus", "--prompt", "x"}, env: overrides, files: file("harnesses: {claude: {disabled: true}}"), want: "2 configuration", says: "disabled"},
		{
			name: "a model beats its CLI", request: v2(`"model": "claude"`), env: overrides, want: "1 failed execution", says: "LLM_KIT_CLAUDE_EXECUTABLE",
			files: file("harnesses: {claude: {disabled: true}}\nmodels: {sonnet: {disabled: false}}"),
		},
		{
			name: "reset mode goes first", args: []string{"--models", "free,paid", "--prompt", "x"}, env: overrides, files: file("models: {paid: {reset_mode: true}}"),
			want: "0 completed completed", result: object{"entry": "paid"},
		},
		{name: "mistyped override", request: v2(`"model": "free"`), env: overrides, files: file("models: {fre: {disabled: true}}"), want: "4 configuration", says: "o.yaml:2"},
	})
}
