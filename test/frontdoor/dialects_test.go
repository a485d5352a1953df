package frontdoor_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestOneDialectPassesThrough(t *testing.T) {
	t.Parallel()
	const answer = `{"novel": [1.50, "\u00e9"], "choices":[{"message":{"content":"secret answer"},"finish_reason":"stop"}],` +
		`"usage":{"prompt_tokens":30,"completion_tokens":4}}`
	server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Status: 200, Body: answer}))
	d := start(t, newProject(t, entry("m", "chat", server.URL, priced+", effort_style: chat_template_kwargs, extras: {seed: 7, top_p: 1}, routing: {group: g}")))

	r := d.ask(firstKey, "chat", "g", `,"novelField" : {"a":1.0},"user":"ann\n\"","top_p":0.5,"reasoning_effort":"low","chat_template_kwargs":{"x":1}`).is(200)
	if r.body != answer || r.header.Get("X-Frontdoor-Deployment") != "m" {
		t.Errorf("the answer came back as %s, with %v", r.body, r.header)
	}
	has(t, lastBody(server), `"model":"real-m"`, `"novelField" : {"a":1.0}`, `"max_completion_tokens":100`, "!max_tokens", "!ann", `"seed":7`, `"top_p":0.5`,
		`!"top_p":1`, `"chat_template_kwargs":{"reasoning_effort":"low","x":1}`)
	has(t, encode(server.Requests()[0].Header), "Bearer "+upstreamKey, "!"+firstKey)
	if got, want := d.awaitUsage(1), (totals{Requests: 1, Input: 30, Output: 4, Spent: 70_000}); got != want {
		t.Errorf("usage %+v, want %+v", got, want)
	}
	d.send(firstKey, "/metrics", "").is(200, `requests_total{key="first",group="g",model="m",status="200"} 1`, `type="spent"} 0.00007`, `le="+Inf"} 1`)
	d.send(firstKey, "/v1/models", "").is(200, `"id":"g"`, `"owned_by":"frontdoor"`)
	d.send(firstKey, "/health/backends", "").is(200, `"g":{"deployments":[{"checked":"models-endpoint"`, `"status":"reachable"`)
	d.send("", "/health", "").is(200, `"ok"`, "!deployments")
	d.stop()
	has(t, d.Read(".llm-kit/state/frontdoor-access.jsonl"), `"user":"ann\n\""`, `"deployment":"m"`, `"prompt_tokens":30`, "!hello", "!secret answer", "!"+firstKey)
}

func TestOnlyATrueCostIsPassedOn(t *testing.T) {
	t.Parallel()
	server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Status: 200,
		Body: `{"choices":[{"message":{"content":"x"},"finish_reason":"stop"}],"usage":{"prompt_tokens":3,"completion_tokens":4,"cost":0.25}}`}))
	d := start(t, newProject(t, entry("a", "chat", server.URL, priced+", routing: {group: priced}"), entry("b", "chat", server.URL, free+", routing: {group: free}"),
		entry("c", "chat", server.URL, "billing: {mode: provider-reported}, routing: {group: reported}")))
	d.ask(firstKey, "chat", "priced", "").is(200, "!cost")
	d.ask(firstKey, "chat", "free", "").is(200, `"cost":0.0,"cost_source":"registry-unmetered"`, "!0.25")
	d.ask(firstKey, "chat", "reported", "").is(200, `"cost":0.25`)
	if got := d.awaitUsage(3).Spent; got != 250_000_000+43_000 {
		t.Errorf("spent %d", got)
	}
}

func TestEveryPairIsCountedAndEndsAlike(t *testing.T) {
	t.Parallel()
	server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{
		Text: "The ans", Finish: modelserver.Length, Usage: &modelserver.Usage{Input: 20, CacheRead: 80, Output: 5},
	}))
	d := start(t, newProject(t, everyDialect(server.URL)...))
	cut := map[string]string{"chat": `"finish_reason":"length"`, "responses": `"reason":"max_output_tokens"`, "messages": `"stop_reason":"max_tokens"`}
	n := 0
	for _, client := range clients {
		for _, upstream := range upstreams {
			d.ask(firstKey, client, upstream, "").is(200, cut[client], "The ans")
			d.ask(firstKey, client, upstream, streamed).is(200, cut[client], `!"choices":[]`)
			n += 2
		}
	}
	if got, want := d.awaitUsage(n), (totals{Requests: n, Input: 20 * n, Output: 5 * n, Spent: 24 * 150_000}); got != want {
		t.Errorf("usage %+v, want %+v", got, want)
	}
}

func TestImagesAndSettingsAreTranslated(t *testing.T) {
	t.Parallel()
	server := modelserver.Start(t, modelserver.Sequence(modelserver.Reply{Text: "a dot", Usage: &modelserver.Usage{Input: 900, Output: 2}}))
	d := start(t, newProject(t, everyDialect(server.URL)...))
	// As text, this picture would be reserved at over $1.
	picture, key := strings.Repeat("AAAA", 300_000), d.newKey("app", "--total-cap", "0.5")
	const schema = `{"type":"object","properties":{"shape":{"type":"string"}},"required":["shape"],"additionalProperties":false}`
	for client, body := range map[string]string{
		"chat": `"response_format":{"type":"json_schema","json_schema":{"name":"x","schema":` + schema + `}},"messages":[{"role":"system","content":"Be brief."},` +
			`{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,` + picture + `"}}]}]`,
		"responses": `"text":{"format":{"type":"json_schema","schema":` + schema + `}},"instructions":"Be brief.",` +
			`"input":[{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,` + picture + `"}]}]`,
		"messages": `"output_config":{"format":{"type":"json_schema","schema":` + schema + `}},"system":"Be brief.",` +
			`"messages":[{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + picture + `"}}]}]`,
	} {
		for _, upstream := range upstreams {
			d.send(key, paths[client], `{"model":"`+upstream+`","temperature":0,"top_p":0.25,`+body+`}`).is(200, "a dot")
		}
	}
	for _, r := range server.Requests() {
		has(t, strings.Replace(string(r.Body), picture, "PICTURE", 1), "PICTURE", "image/png", "Be brief.", `"temperature":0`, ":0.25", `"shape"`, "4096")
	}
}

func TestWhatCannotBeTranslatedIsRefusedByName(t *testing.T) {
	t.Parallel()
	server := modelserver.Start(t, modelserver.Say("ok"))
	d := start(t, newProject(t, everyDialect(server.URL)...))
	d.ask(firstKey, "chat", "messages", `,"logit_bias":{"1":2}`).is(400, "logit_bias", `"invalid_request_error"`)
	d.ask(firstKey, "chat", "messages", `,"n":2`).is(400, `\"n\"`)
	d.ask(firstKey, "chat", "responses", `,"stop":"x"`).is(400, `\"stop\"`)
	d.ask(firstKey, "chat", "gemini", `,"temperature":"hot"`).is(400, "temperature")
	d.ask(firstKey, "responses", "chat", `,"previous_response_id":"r"`).is(400, "previous_response_id")
	d.ask(firstKey, "responses", "chat", `,"tools":[{"type":"web_search"}]`).is(400, "web_search")
	d.send(firstKey, "/v1/messages", `{"model":"chat","messages":[{"role":"user","content":[{"type":"document"}]}]}`).is(400, "messages[0]", "document", `"type":"error"`)
	d.send(firstKey, "/v1/messages", `{"model":"chat","messages":[{"role":"user","content":[{"type":"image","source":{"type":"url"}}]}]}`).is(400, "by URL")
	d.send(firstKey, "/v1/embeddings", `{"model":"messages","input":"x"}`).is(400, "embeddings")
	if server.Count() != 0 {
		t.Errorf("%d of them were sent", server.Count())
	}
	d.ask(firstKey, "chat", "chat", `,"logit_bias":{"1":2}`).is(200)
}

func TestEmbeddingsAndTokenCounts(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		has(t, string(body), `"model":"real-`, "!max_")
		_, _ = io.WriteString(w, map[string]string{
			"/v1/embeddings":            `{"data":[{"embedding":[0.5]}],"usage":{"prompt_tokens":8,"total_tokens":8}}`,
			"/v1/messages/count_tokens": `{"input_tokens":77}`,
		}[r.URL.Path])
	}))
	defer server.Close()
	d := start(t, newProject(t, everyDialect(server.URL)...))
	key := d.newKey("app", "--total-cap", "1")
	d.send(key, "/v1/embeddings", `{"model":"chat","input":"x"}`).is(200, "[0.5]")
	d.send(key, "/v1/embeddings", `{"model":"responses","input":"x"}`).is(200, "[0.5]")
	d.send(key, "/v1/messages/count_tokens", `{"model":"messages","messages":[]}`).is(200, ":77}")
	if r := d.send(key, "/v1/messages/count_tokens", `{"model":"chat","messages":[]}`).is(200, ":8}"); r.header.Get("X-Frontdoor-Estimate") == "" {
		t.Error("the estimate is not marked as one")
	}
	if got, want := d.awaitUsage(4), (totals{Requests: 4, Input: 16, Spent: 16_000}); got != want {
		t.Errorf("usage %+v, want %+v", got, want)
	}
}

func TestServesLlamaCpp(t *testing.T) {
	model := testenv.Llama(t, "--parallel", "1")
	d := start(t, newProject(t, "desk: {kind: llama.cpp, base_url: "+model+", model: "+testenv.LlamaModel+", max_output_tokens: 4, routing: {group: g, max_parallel: 1}}"))
	ends := map[string]string{"chat": "[DONE]", "responses": "response.output_text.done", "messages": "message_stop"}
	for _, client := range clients {
		d.ask(firstKey, client, "g", streamed).is(200, ends[client], `!"error":{`)
		d.ask(firstKey, client, "g", "").is(200, `"assistant"`)
	}
	if got := d.awaitUsage(6); got.Failed != 0 || got.Output < 6 || got.Output > 6*4 || got.Spent+got.Held != 0 {
		t.Errorf("usage %+v", got)
	}
}
