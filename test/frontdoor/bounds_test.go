package frontdoor_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestAKeyReachesNoModelOutsideItsGroups(t *testing.T) {
	t.Parallel()
	server := modelserver.Start(t, modelserver.Say("ok"))
	d := start(t, newProject(t, everyDialect(server.URL)...))
	key := d.newKey("app", "--group", "chat", "--group", "messages", "--group", "responses")
	for _, c := range []struct{ dialect, more, says string }{
		{"chat", `,"models":["dear"]`, "can reach others"},
		{"chat", `,"preset":"dear"`, "can reach others"},
		{"chat", `,"Fallbacks":["dear"]`, "must be spelt"},
		{"messages", `,"fallbacks":[{"model":"dear"}]`, "can reach others"},
		{"messages", `,"tools":[{"type":"advisor_20260301","name":"advisor","model":"dear"}]`, "can reach others"},
		{"responses", `,"tools":[{"type":"web_search"},{"type":"image_generation"}]`, "can reach others"},
	} {
		d.ask(key, c.dialect, c.dialect, c.more).is(400, c.says)
	}
	if server.Count() != 0 {
		t.Errorf("%d of them were sent", server.Count())
	}
	d.ask(key, "responses", "responses", `,"tools":[{"type":"web_search"}]`).is(200)
	d.ask(firstKey, "chat", "chat", `,"models":["dear"]`).is(200)
	has(t, lastBody(server), `"models":["dear"]`)
}

func TestACapRefusesWhatCostsMoreThanItsSize(t *testing.T) {
	t.Parallel()
	server := modelserver.Start(t, modelserver.Say("ok"))
	d := start(t, newProject(t, append(everyDialect(server.URL),
		entry("hour", "messages", server.URL, priced+", extras: {cache_control: {type: ephemeral, ttl: 1h}}, routing: {group: hour}"),
		entry("vouched", "messages", server.URL, priced+", free_fields: [novel, hologram], routing: {group: vouched}"))...))
	key := d.newKey("app", "--total-cap", "1")
	send := func(client, group, fields string) reply {
		return d.send(key, paths[client], `{"model":"`+group+`",`+fields+`}`)
	}
	user := func(part string) string { return `"messages":[{"role":"user","content":[` + part + `]}]` }
	hello := user(`{"type":"text","text":"hello"}`)
	forAnHour := user(`{"type":"text","text":"hello","cache_control":{"type":"ephemeral","ttl":"1h"}}`)
	for _, c := range []struct{ dialect, fields, says string }{
		{"messages", forAnHour, "cache_write price"},
		{"messages", hello + `,"context_management":{"edits":[{"type":"compact_20260112"}]}`, "compaction"},
		{"messages", user(`{"type":"document","Type":"text","text":"x","source":{"type":"url"}}`), "cannot be bounded"},
		{"responses", `"input":"hello","context_management":[{"type":"compaction"}]`, "compaction"},
		{"responses", `"input":[{"id":"msg_1"},{"role":"user","content":"hello"}]`, "item_reference"},
		{"responses", `"input":[{"type":"reasoning","id":"rs_1","summary":[]}]`, "reasoning.encrypted_content"},
		{"chat", user(`{"type":"image_url","image_url":{"url":"data:application\/pdf;base64,AAAA"}}`), "application/pdf"},
		{"chat", user(`{"type":"document_url","document_url":"x"}`), "cannot be bounded"},
		{"messages", hello + `,"inference_geo":"us"`, "add to the bill"},
		{"chat", hello + `,"n_cmpl":50`, "add to the bill"},
		{"chat", hello + `,"fallbacks":["dear"]`, "add to the bill"},
		{"chat", hello + `,"deep_research":{}`, "free_fields"},
		{"chat", hello + `,"Web_Search_Options":{}`, "add to the bill"},
		{"messages", hello + `,"compaction":{"type":"summarize"}`, "add to the bill"},
		{"responses", `"input":"hello","reasoning":{"effort":"low","mode":"pro"}`, "add to the bill"},
		{"responses", `"input":[{"role":"user","content":[{"type":"input_video_reference","id":"v"}]}]`, "input_video_reference"},
		{"messages", `"messages":[{"role":"system","content":[{"type":"tool_addition","tool":{"type":"tool_definition",` +
			`"definition":{"type":"web_search_20260318","name":"web_search"}}}]}]`, "web_search_20260318"},
	} {
		send(c.dialect, c.dialect, c.fields).is(400, c.says)
	}
	send("messages", "hour", hello).is(403, "cache_control")
	if server.Count() != 0 {
		t.Errorf("%d of them were sent", server.Count())
	}

	send("messages", "chat", forAnHour).is(200) // Translation drops it.
	send("messages", "messages", hello+`,"context_management":{"edits":[{"type":"clear_thinking_20251015"}]}`).is(200)
	send("responses", "responses", `"input":[{"id":"msg_1","role":"user","content":"hello"},`+
		`{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"AAAA"}]`).is(200)
	send("messages", "vouched", user(`{"type":"hologram"},{"type":"text","text":"hello"}`)).is(200)
	send("messages", "vouched", hello+`,"tools":[{"type":"hologram"},{"type":"web_search_20260318"}]`).is(400, "web_search")
	// A call's arguments are the client's own words, even in a request that could not be translated.
	send("messages", "vouched", `"novel":1,"messages":[{"role":"user","content":"hello"},`+
		`{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"find","input":{"type":"file","ttl":"1h"}}]},`+
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"none"}]}]`).is(200)
}

func TestACapTakesWhatTheSDKsSend(t *testing.T) {
	t.Parallel()
	d := start(t, newProject(t, everyDialect(modelserver.Start(t, modelserver.Say("ok")).URL)...))
	key := d.newKey("app", "--total-cap", "1")
	const hello, ticket = `{"role":"user","content":"hello"}`, `{"type":"bug"}`
	for _, c := range []struct{ dialect, fields string }{
		// A reply of an SDK's parse method, appended to the conversation.
		{"chat", `"messages":[` + hello + `,{"role":"assistant","content":"{}","parsed":` + ticket + `},` + hello + `]`},
		{"chat", `"messages":[` + hello + `,{"role":"assistant","tool_calls":[{"id":"c","type":"function",` +
			`"function":{"name":"file","arguments":"{}","parsed_arguments":` + ticket + `}}]},{"role":"tool","tool_call_id":"c","content":"filed"}]`},
		{"messages", `"messages":[` + hello + `],"tools":[{"name":"file","input_schema":{"type":"object"},"input_examples":[` + ticket + `]}]`},
		{"responses", `"input":"hello","max_tool_calls":3`},
	} {
		d.send(key, paths[c.dialect], `{"model":"`+c.dialect+`",`+c.fields+`}`).is(200)
	}
}

func TestACapHoldsOpenRouterToAPrice(t *testing.T) {
	t.Parallel()
	server := modelserver.Start(t, modelserver.Say("ok"))
	d := start(t, newProject(t, "r: {kind: openrouter, model: m, base_url: '"+server.URL+"/v1', price: {input: 1, output: 3}, routing: {group: r}}"))
	key := d.newKey("app", "--total-cap", "1")
	for _, client := range []string{"chat", "messages"} {
		d.ask(key, client, "r", "").is(200)
		has(t, lastBody(server), `"max_price":{"completion":"6","prompt":"2","request":"0"}`, `{"id":"web","enabled":false}`)
	}
	d.ask(key, "chat", "r", `,"provider":{"only":["openai/priority"],"max_price":{"prompt":99}}`).is(200)
	has(t, lastBody(server), `"provider":{"max_price":{"completion":"6","prompt":"2","request":"0"},"only":["openai/priority"]}`)
	d.ask(firstKey, "chat", "r", "").is(200)
	has(t, lastBody(server), `"plugins":[{"id":"context-compression","enabled":false}]`)
}

func TestACompressedRequestIsRefusedAndRecorded(t *testing.T) {
	t.Parallel()
	d := start(t, newProject(t, everyDialect(modelserver.Start(t, modelserver.Say("ok")).URL)...))
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, d.url+paths["chat"], strings.NewReader("x"))
	req.Header = http.Header{"X-Api-Key": {firstKey}, "Content-Encoding": {"gzip"}}
	resp, err := d.client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	if _ = resp.Body.Close(); resp.StatusCode != http.StatusUnsupportedMediaType {
		t.Errorf("status %d", resp.StatusCode)
	}
	d.stop()
	if got, want := usage(d.Project), (totals{Requests: 1, Failed: 1}); got != want {
		t.Errorf("usage %+v, want %+v", got, want)
	}
}
