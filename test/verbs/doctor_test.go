package verbs_test

import (
	"os"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// wantDoctor checks the exit code, and for each name the status and a part of the advice.
func wantDoctor(t *testing.T, p *clitest.Project, code int, wants map[string][2]string) {
	t.Helper()
	var report struct {
		Checks []struct{ Name, Status, Detail, Fix string }
	}
	wantNoKey(t, p.Run("doctor", "--timeout", "60").Exits(code)).JSON(&report)
	for _, check := range report.Checks {
		if want, ok := wants[check.Name]; ok && (check.Status != want[0] || !strings.Contains(check.Detail+check.Fix, want[1])) {
			t.Errorf("%+v, want %q", check, want)
		}
		delete(wants, check.Name)
	}
	if len(wants) > 0 {
		t.Errorf("the doctor did not check %v", wants)
	}
}

func TestDoctor(t *testing.T) {
	// The doctor looks for local servers, so it too may run only in isolation.
	claude := testenv.Program(t, "LLM_KIT_TEST_CLAUDE", "Claude Code")
	p := newUser(t)
	p.Env = append(p.Env, "DOCKER_HOST=unix://"+p.Path("absent.sock"))
	wantDoctor(t, p, 1, map[string][2]string{
		"docker":   {"absent", "start Docker"},
		"registry": {"absent", "model-endpoints.yaml"}, "claude/MODEL": {"absent", "install it"},
		"ollama/MODEL": {"absent", "start the server"}, "hosted APIs": {"absent", "OPENAI_API_KEY"}, "git": {"absent", "install git"},
	})

	p.Registry(keyedServer(t, "key_env: ACME_KEY"))
	wantDoctor(t, p, 1, map[string][2]string{"acme": {"broken", "set ACME_KEY"}})
	p.Write(keysFile, "ACME_KEY="+badKey)
	wantDoctor(t, p, 1, map[string][2]string{"acme": {"broken", "llm-kit credential set env:ACME_KEY"}})
	p.Pipe(goodKey, "credential", "set", "env:ACME_KEY").Exits(0)
	wantDoctor(t, p, 0, map[string][2]string{"acme": {"ok", "metered"}, "user keys": {"ok", ".env"}})
	p.Run("models", "record-halt", "acme").Exits(0)
	wantDoctor(t, p, 1, map[string][2]string{"acme": {"broken", "clear-halt acme"}})

	p.Registry("acme: {kind: olama, model: m}")
	p.Write(consentFile, "{}")
	if err := os.Chmod(p.Path(keysFile), 0o644); err != nil {
		t.Fatal(err)
	}
	p.Env = append(p.Env, "LLM_KIT_CLAUDE_EXECUTABLE="+claude, "CLAUDE_CODE_OAUTH_TOKEN="+goodKey, "LLM_KIT_CODEX_EXECUTABLE=./codex")
	wantDoctor(t, p, 1, map[string][2]string{
		"registry": {"broken", `did you mean "ollama"`}, "consent": {"broken", "schema"}, "user keys": {"broken", "chmod 600"},
		"claude/MODEL": {"ok", "subscription"}, "codex/MODEL": {"broken", "LLM_KIT_CODEX_EXECUTABLE is a relative path"},
	})
}
