package harness_test

import (
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/harness"
)

// A front door may stand in for a login only if that is a plain API key at its maker's own host.
func TestProbeNamesOnlyAPlainAPIKey(t *testing.T) {
	for _, c := range []struct {
		cli  cli
		env  string
		want harness.Account
	}{
		{claudeCode, "ANTHROPIC_API_KEY=" + apiKey, harness.Account{Kind: "anthropic", KeyEnv: "ANTHROPIC_API_KEY"}},
		{claudeCode, "ANTHROPIC_API_KEY=" + apiKey + " ANTHROPIC_BASE_URL=http://127.0.0.1:1", harness.Account{}},
		{claudeCode, "CLAUDE_CODE_OAUTH_TOKEN=" + loginToken, harness.Account{}},
		{codexScripts, "CODEX_API_KEY=" + apiKey, harness.Account{Kind: "openai-responses", KeyEnv: "CODEX_API_KEY"}},
		{codexScripts, "CODEX_API_KEY=" + apiKey + " OPENAI_PROJECT=p", harness.Account{}},
	} {
		t.Run(c.cli.name, func(t *testing.T) {
			r := newRig(t, c.cli)
			if got := r.new(append(r.env, strings.Fields(c.env)...)).Probe(t.Context(), r.dir); got.Account != c.want || got.Class == harness.Unavailable {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}
