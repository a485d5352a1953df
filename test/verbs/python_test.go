package verbs_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// twins runs a command in both llm-kits, on the same files.
type twins struct {
	*clitest.Project
	t      *testing.T
	python string
}

func newTwins(t *testing.T) twins {
	t.Helper()
	python := testenv.Program(t, "LLM_KIT_TEST_PYTHON", "a Python with katsoft-llm-kit")
	t.Parallel()
	return twins{newUser(t), t, filepath.Join(filepath.Dir(python), "llm-kit")}
}

func (w twins) runPython(args string) clitest.Result {
	cmd := w.Command(strings.Fields(args)...)
	cmd.Path, cmd.Args[0] = w.python, w.python
	return w.Launch(cmd).Wait()
}

// agree compares the exit codes, and the JSON at each path, which Python must have.
func (w twins) agree(args string, paths ...string) {
	w.t.Helper()
	theirs, ours := w.runPython(args), w.Run(strings.Fields(args)...)
	if ours.Code != theirs.Code {
		w.t.Errorf("%s: exit %d, and in Python %d\n%s\n%s%s", args, ours.Code, theirs.Code, ours.Stderr, theirs.Stdout, theirs.Stderr)
		return
	}
	for path := range strings.FieldsSeq(strings.Join(paths, " ")) {
		got, want := at(w.t, ours.Stdout+ours.Stderr, path), at(w.t, theirs.Stdout+theirs.Stderr, path)
		if got != want || want == "(absent)" {
			w.t.Errorf("%s: %s = %s, and in Python %s", args, path, got, want)
		}
	}
}

// under puts a prefix before each of some paths.
func under(prefix, paths string) string {
	return prefix + "." + strings.Join(strings.Fields(paths), " "+prefix+".")
}

func TestConsentAgreesWithPython(t *testing.T) {
	const all = "classes scope source path write_path"
	w := newTwins(t)
	w.agree("consent show --json", all)
	w.Write(consentFile, `{"schema":2,"subscription":false}`)
	w.agree("consent show --json", all)
	w.runPython("consent set --scope ci --metered on --local off").Exits(0)
	w.agree("consent show --json --scope ci", all)
	w.Run("consent", "set", "--scope", "ci", "--subscription", "off", "--local", "on").Exits(0)
	w.agree("consent show --json --scope ci", all)
	w.agree("consent set")
	w.Write(consentFile, `{"schema":3}`)
	w.agree("consent show --json", "error.kind")
}

func TestModelsAgreeWithPython(t *testing.T) {
	w, up := newTwins(t), modelserver.Start(t, modelserver.Say("ok")).URL
	w.Write("config/llm-kit/model-endpoints.yaml", "version: 1\ndefault: up\nmodels:\n  "+strings.Join([]string{
		clitest.Local("up", up), clitest.Local("down", deadServer(t)),
		"paid: {base_url: " + up + "/v1, model: p, name: Paid, tier: 2, family: acme, reasoning_effort: high, effort_style: ninfer}",
		"coder: {harness: opencode, model: mine/other, endpoint: up}",
	}, "\n  "))

	const transport = "kind adapter model name base_url key_env frontdoor reasoning_effort effort_delivery.deliverable effort_delivery.style"
	const harness = "kind adapter model harness effort"
	w.agree("models endpoints", under("endpoints.up", transport+" billing"), under("endpoints.paid", transport),
		under("endpoints.coder", harness+" endpoint"), under("endpoints.luna", harness), "capabilities.claude-cli.adapter")
	w.agree("models probe --endpoint up", "endpoint reachability.status reachability.checked", transport)
	w.agree("models probe --endpoint down", "reachability.status")
	w.agree("models probe --endpoint sonnet", "reachability.status")
	w.agree("models probe --endpoint nope", "error.kind")
	w.agree("models list --endpoint openrouter", "endpoint kind models")
	w.agree("models list --endpoint luna", "endpoint kind models")
	w.agree("models list --endpoint paid", "endpoint kind models")

	const resolved = "endpoint kind backend model effort declared_effort effort_delivery.deliverable"
	w.agree("models resolve --models down,paid", resolved)
	w.agree("models resolve --models up --model acme/other", resolved)
	w.agree("models resolve --models down", "error.kind")

	const entry = "id declared_index kind harness model family tier usable usability reachability default is_self resets_at cost.class"
	w.agree("models describe down paid up --caller process --self up --json", "caller default consent.in_use",
		under("rendered_entries.0", entry), under("rendered_entries.1", entry), under("rendered_entries.2", entry))
	w.agree("models describe paid up --dispatchable transport --consent --json", "caller default consent.in_use consent.policy",
		under("switched_off.0", "id declared_index disposition cost_class resets_at"))
	w.agree("models describe up down --exclude down --json", "error.kind error.caller error.dispositions.0.disposition error.dispositions.1.disposition")
	w.agree("models describe up --allow local --consent")
	w.agree("models usage --json --no-pin", "pinned verdicts")
	w.agree("models record-halt nope", "error.kind")
}

func TestAccountAgreesWithPython(t *testing.T) {
	const status = "schema state endpoint base_url key_env source source_path key_sha256 user_env_file"
	w := newTwins(t)
	w.Write("config/llm-kit/model-endpoints.yaml", "version: 1\nmodels:\n  "+keyedServer(t, "key_env: ACME_KEY"))
	w.agree("account status --endpoint acme --json", status)
	w.agree("account which --endpoint acme")
	for _, key := range []string{goodKey, badKey, brokeKey} {
		w.Pipe(key, "credential", "set", "env:ACME_KEY").Exits(0)
		w.agree("account status --endpoint acme --json", status)
		w.agree("account status --endpoint acme")
	}
	w.agree("account status --endpoint acme --json --no-validate", status)
	w.Write(".llm-kit/.env", "ACME_KEY="+goodKey)
	const which = "account which --endpoint acme"
	if ours, theirs := w.Run(strings.Fields(which)...).Exits(0).Stdout, w.runPython(which).Stdout; ours != theirs {
		t.Errorf("%s: %q, and in Python %q", which, ours, theirs)
	}
}
