package frontdoor_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// weather thinks and calls a tool twice, then answers from the results. Asked to break, it does.
func weather(r modelserver.Request) modelserver.Reply {
	reply := modelserver.Reply{Text: "Héllo \"world\"", Usage: &modelserver.Usage{Input: 11, Output: 7}}
	switch {
	case r.Prompt == "break":
		reply.Break = true
	case len(r.Results) == 2:
		reply.Text = r.Results[0].Text + " and " + r.Results[1].Text
	case len(r.Tools) > 0:
		reply.Text, reply.Reasoning = "Looking.", "I need the tool."
		reply.Calls = []modelserver.Call{{Name: r.Tools[0], Arguments: `{"city":"Oslo"}`}, {Name: r.Tools[0], Arguments: `{"city":"Rome"}`}}
	}
	return reply
}

// Each script holds every conversation with each group, whole and streamed, and prints what the SDK made of it.
func TestOfficialSDKs(t *testing.T) {
	for language, command := range map[string]func(*testing.T) []string{
		"Python": func(t *testing.T) []string {
			return []string{testenv.Program(t, "LLM_KIT_TEST_PYTHON_SDKS", "a Python with the OpenAI and Anthropic SDKs"), "testdata/sdks.py"}
		},
		"TypeScript": func(t *testing.T) []string {
			// Node looks for packages beside the script.
			dir := t.TempDir()
			if err := os.Symlink(testenv.Need(t, "LLM_KIT_TEST_NODE_SDKS", "the OpenAI and Anthropic SDKs for Node.js"), filepath.Join(dir, "node_modules")); err != nil {
				t.Fatal(err)
			}
			if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
				t.Fatal(err)
			}
			return []string{testenv.Program(t, "LLM_KIT_TEST_NODE", "Node.js"), filepath.Join(dir, "sdks.mts")}
		},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			argv, server := command(t), modelserver.Start(t, weather)
			d := start(t, newProject(t, everyDialect(server.URL)...))
			cmd := exec.CommandContext(t.Context(), argv[0], append([]string{argv[1], d.url, firstKey}, upstreams...)...)
			cmd.Env = testenv.Env(t, "PYTHONUTF8=1")
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			for _, client := range clients {
				for _, upstream := range upstreams {
					for _, mode := range []string{"whole", "stream"} {
						has(t, string(out), fmt.Sprintf("%s %s %s: Héllo \"world\" 11+7 | sunny in Oslo and sunny in Rome\n", client, upstream, mode))
					}
					has(t, string(out), fmt.Sprintf("%s %s break: APIError\n", client, upstream))
				}
				has(t, string(out), client+" wrong key: AuthenticationError\n")
			}
			wantStateBack(t, server.Requests())
		})
	}
}

// wantStateBack checks that each provider got its own reasoning state back with the results.
func wantStateBack(t *testing.T, requests []modelserver.Request) {
	state := map[modelserver.Dialect]string{
		// Of a field that it does not know, the TypeScript SDK keeps only the last piece.
		modelserver.Chat:     "tool.",
		modelserver.Messages: `"signature":`, modelserver.Responses: `"encrypted_content":`, modelserver.Gemini: `"thoughtSignature":`,
	}
	seen := 0
	for _, r := range requests {
		if len(r.Results) > 0 {
			seen++
			has(t, strings.ReplaceAll(string(r.Body), `": `, `":`), state[r.Dialect], "Looking.", "!llm-kit-seal", "!skip_thought")
		}
	}
	if want := len(clients) * len(upstreams) * 2; seen != want {
		t.Errorf("%d requests held results, want %d", seen, want)
	}
}
