package frontdoor_test

import (
	"strings"
	"testing"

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
