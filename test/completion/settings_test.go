package completion_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

func inPython(t *testing.T, p *clitest.Project, stdin string, args ...string) clitest.Result {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), python(t), args...)
	cmd.Dir, cmd.Env, cmd.Stdin = p.Dir, p.Env, strings.NewReader(stdin)
	return p.Launch(cmd).Wait()
}

func TestConsentShowHasTheSameShape(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Env = append(p.Env, "LLM_KIT_CONSENT_FILE="+p.Write("consent.json", noCI))
	for _, args := range [][]string{{"consent", "show", "--json"}, {"consent", "show", "--json", "--scope", "ci"}} {
		var ours, theirs object
		p.Run(args...).Exits(0).JSON(&ours)
		inPython(t, p, "", args...).Exits(0).JSON(&theirs)
		delete(theirs, "layer") // It holds only hints on usage.
		compareDocuments(t, "", ours, theirs)
	}
}

// The migration page says that only we obey model-overrides.yaml.
func TestOverridesAreOursAlone(t *testing.T) {
	check(t, []call{{
		name: "disabled", request: v2(`"model": "free"`), want: "4 configuration", before: "0 completed", says: "disabled",
		env: []string{"LLM_KIT_MODEL_OVERRIDES_FILE=o.yaml"}, files: files{"o.yaml": "schema_version: 1\nmodels: {free: {disabled: true}}"},
	}})
	inPython(t, clitest.New(t), "", "models", "overrides").Exits(2, "invalid choice")
}
