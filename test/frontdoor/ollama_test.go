package frontdoor_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestOllamaCutsNoClientsPrompt(t *testing.T) {
	t.Parallel()
	base := testenv.Ollama(t, "OLLAMA_CONTEXT_LENGTH=64")
	d := start(t, newProject(t, "o: {kind: ollama, model: "+testenv.LlamaModel+", base_url: '"+base+"', routing: {group: o}}"))
	for client, cut := range map[string]string{"chat": `"finish_reason":"length"`, "messages": `"stop_reason":"max_tokens"`} {
		ask := func(prompt string) reply {
			return d.send(firstKey, paths[client], `{"model":"o","max_tokens":2,"temperature":0,"stream":true,"messages":[{"role":"user","content":"`+prompt+`"}]}`)
		}
		ask("Count to fifty.").is(200, cut)
		ask(strings.Repeat("one two ", 40)).is(400, "context length")
	}
}

func TestOllamaCutsNoPromptThatCannotBeTranslatedExactly(t *testing.T) {
	t.Parallel()
	entry := "{kind: ollama, model: " + testenv.LlamaModel + ", max_output_tokens: 1, base_url: '" + testenv.Ollama(t, "OLLAMA_CONTEXT_LENGTH=256") + "', "
	d := start(t, newProject(t, "o: "+entry+"routing: {group: o}}", "r: "+entry+"dialect: responses, routing: {group: r}}"))
	history := func(words int) string {
		return `[{"role":"user","content":"` + strings.Repeat("one ", words) + `"},{"role":"assistant","content":"Yes."},{"role":"user","content":"Go on."}],"temperature":0}`
	}
	for head, client := range map[string]string{
		`{"model":"o","frequency_penalty":0.5,"logit_bias":{"1":2},"messages":`: "chat",
		`{"model":"o","logprobs":true,"messages":`:                              "chat",
		`{"model":"r","max_tool_calls":1,"input":`:                              "responses",
	} {
		d.send(firstKey, paths[client], head+history(5)).is(200, `"usage"`)
		d.send(firstKey, paths[client], head+history(300)).is(400, "context_length_exceeded")
	}
	d.send(firstKey, paths["responses"], `{"model":"r","previous_response_id":"x","input":"Go on."}`).is(400, "whole conversation")

	// Only its window shows that this one was cut: it has few words, of many tokens each.
	dense := `{"model":"o","logprobs":true,"temperature":0,"messages":[{"role":"user","content":"` + strings.Repeat("1234567890 ", 40) + `"}]}`
	d.send(firstKey, paths["chat"], dense).is(400, "window of 256")
}

func TestOllamaGetsWhatItsCompatibleRoutesWouldRead(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		has(t, string(body), `"truncate":false`)
		switch {
		case r.URL.Path == "/api/chat":
			has(t, string(body), `"presence_penalty":0.5`, `"name":"ls"`, "!keep_alive")
			_, _ = io.WriteString(w, `{"message":{"content":"ok"},"done":true,"done_reason":"stop"}`)
		case strings.Contains(string(body), "long"):
			http.Error(w, `{"error":"the input length exceeds the context length"}`, http.StatusBadRequest)
		default:
			_, _ = io.WriteString(w, `{"embeddings":[[1,0.5]],"prompt_eval_count":3}`)
		}
	}))
	t.Cleanup(server.Close)
	d := start(t, newProject(t, "o: {kind: ollama, model: m, base_url: '"+server.URL+"/v1', routing: {group: o}}"))
	d.ask(firstKey, "chat", "o", `,"presence_penalty":0.5,"keep_alive":-1,"tool_choice":"required","tools":[{"type":"function","function":{"name":"ls","strict":true}}]`).is(200, `"ok"`)
	d.send(firstKey, "/v1/embeddings", `{"model":"o","input":"x"}`).is(200, `"embedding":[1,0.5]`, `"prompt_tokens":3`)
	d.send(firstKey, "/v1/embeddings", `{"model":"o","input":["x"],"encoding_format":"base64"}`).is(200, `"embedding":"AACAPwAAAD8="`)
	d.send(firstKey, "/v1/embeddings", `{"model":"o","input":"long"}`).is(400, "context_length_exceeded")
}

func TestAnotherServerOnOllamasPortLosesNoField(t *testing.T) {
	t.Parallel()
	routes := http.NewServeMux()
	routes.HandleFunc("/:11434/v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":%q},"finish_reason":"stop"}]}`, body)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	// The path stands in for the port, which may not be free.
	d := start(t, newProject(t, "o: {kind: openai-compatible, model: m, base_url: '"+server.URL+"/:11434/v1', "+free+", routing: {group: o}}"))
	for word, fields := range map[string]string{
		"logit_bias": `,"logit_bias":{"1":2}`,
		"required":   `,"tool_choice":"required","tools":[{"type":"function","function":{"name":"ls"}}]`,
		"strict":     `,"tools":[{"type":"function","function":{"name":"ls","strict":true}}]`,
	} {
		d.ask(firstKey, "chat", "o", fields).is(200, word)
	}
}

func TestAStreamFromACutPromptEndsInAnError(t *testing.T) {
	t.Parallel()
	dialect := wiretest.Chat()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, dialect.Text("Yes.")+dialect.Finish(dialect.Stop, dialect.Usage(300, 0, 2))+dialect.End)
	}))
	t.Cleanup(server.Close)
	d := start(t, newProject(t, "l: {kind: lm-studio, model: m, base_url: '"+server.URL+"/v1', routing: {group: l}}"))
	for client, end := range map[string]string{"chat": "[DONE]", "messages": "message_stop"} {
		ask := func(words int) reply {
			return d.send(firstKey, paths[client], `{"model":"l","max_tokens":9,"stream":true,"messages":[{"role":"user","content":"`+strings.Repeat("one ", words)+`"}]}`)
		}
		ask(290).is(200, end, "!LM Studio")
		ask(600).is(200, "!"+end, "540 tokens to 300", "LM Studio")
	}
}
