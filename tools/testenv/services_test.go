package testenv

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"testing"
)

// A conversion that gets one tensor or token wrong still loads, and then babbles.
func TestLlamaAnswers(t *testing.T) {
	resp, err := http.Post(Llama(t)+"/chat/completions", "application/json", strings.NewReader(`{
		"model": "`+LlamaModel+`", "temperature": 0, "max_tokens": 50,
		"messages": [{"role": "user", "content": "What is the capital of France? Answer in one sentence."}]}`))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	var reply struct {
		Choices []struct {
			Message      struct{ Content string }
			FinishReason string `json:"finish_reason"`
		}
	}
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil || len(reply.Choices) != 1 {
		t.Fatalf("%s: %+v, %v", resp.Status, reply, err)
	}
	if got := reply.Choices[0]; !strings.Contains(got.Message.Content, "Paris") || got.FinishReason != "stop" {
		t.Errorf("got %+v, want a finished answer that names Paris", got)
	}
}

func TestServicesStartInIsolation(t *testing.T) {
	for _, tc := range []struct {
		name, script string
		args         []string
		want         string
	}{
		{name: "CLAUDE", args: []string{"--version"}, want: "Claude Code"},
		{name: "CODEX", args: []string{"--version"}, want: "codex-cli"},
		{name: "OPENCODE", args: []string{"--help"}, want: "opencode run"},
		{name: "KEYRING", args: []string{"--version"}, want: "gnome-keyring-daemon"},
		{name: "PYTHON", args: []string{"-c", "import llm_kit, openai, yaml; print(llm_kit)"}, want: "site-packages"},
		{name: "NODE", script: "MCP_CONFORMANCE", args: []string{"list"}, want: "tools_call"},
		{name: "NODE", script: "MCP_EVERYTHING", args: []string{"stdio"}, want: "STDIO"},
	} {
		t.Run(tc.name+tc.script, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), Program(t, "LLM_KIT_TEST_"+tc.name, tc.name))
			if tc.script != "" {
				cmd.Args = append(cmd.Args, Need(t, "LLM_KIT_TEST_"+tc.script, tc.script))
			}
			cmd.Args = append(cmd.Args, tc.args...)
			cmd.Env, cmd.Dir = Env(t), t.TempDir()
			if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), tc.want) {
				t.Errorf("%s: %v, want %q in:\n%s", cmd, err, tc.want, out)
			}
		})
	}
}
