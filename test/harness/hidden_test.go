package harness_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestCommandsCannotReadHiddenFiles(t *testing.T) {
	each(t, []cli{claudeCode, codexFunctions}, func(t *testing.T, r *rig) {
		named, odd, linked := filepath.Join(r.home, "acme.key"), filepath.Join(r.home, "my keys (old) [1]", "acme"), filepath.Join(r.home, "link")
		secrets := []string{
			named, odd, filepath.Join(r.home, "target"), filepath.Join(r.home, "[runs]", "log"), filepath.Join(r.home, ".local/share/opencode/auth.json"),
			r.path(".env"), r.path(".env.local"), r.path(".llm-kit/.env"), r.path(".llm-kit/state/store.db"),
		}
		for _, path := range secrets {
			r.put(path, "dummy-secret in "+path+"\n")
		}
		must(t, os.Symlink(secrets[2], linked))
		r.put(r.path(".env.example"), "plain-example\n")
		r.put(r.path("look.sh"), "cat .env.example '"+strings.Join(secrets, "' '")+"'\nrm -f .env .llm-kit/state/store.db\n")
		look := func(controls harness.Controls) string {
			hidden := []string{named, odd, linked, filepath.Dir(secrets[3]), r.path("missing"), r.path(".llm-kit/state/store.db")}
			o := r.run(harness.Request{Controls: controls, Hidden: hidden}, inTurn(r.shell("sh look.sh")))
			must(t, o.err)
			return o.toolOutput()
		}
		for _, controls := range []harness.Controls{{}, {Sandbox: harness.ReadOnly}} {
			if out := look(controls); strings.Contains(out, "dummy-secret") || !strings.Contains(out, "plain-example") {
				t.Errorf("sandbox %q: the command saw:\n%s", controls.Sandbox, out)
			}
		}
		r.wantFile(r.path("missing"), false)
		if out := look(fullAccess); strings.Count(out, "dummy-secret") != len(secrets) {
			t.Errorf("with full access the command saw only:\n%s", out)
		}
	})
}

func TestAgentsCannotReadTheUsersCredentials(t *testing.T) {
	each(t, []cli{claudeCode, codexFunctions}, func(t *testing.T, r *rig) {
		moved := filepath.Join(t.TempDir(), "cluster.yaml")
		r.env = append(r.env, "KUBECONFIG="+moved, "AWS_CONFIG_FILE=/dev/null")
		secrets := []string{moved, r.path("services/api/.env"), r.path("deploy/site.key")}
		for _, name := range []string{
			".ssh/id_ed25519", ".aws/credentials", ".config/gcloud/credentials.db", ".config/gh/hosts.yml", ".gnupg/private-keys-v1.d/a.key",
			".docker/config.json", ".netrc", ".npmrc", ".git-credentials", ".local/share/keyrings/login.keyring", ".bash_history",
		} {
			secrets = append(secrets, filepath.Join(r.home, name))
		}
		for _, path := range secrets {
			r.put(path, "# dummy-secret\n")
		}
		r.put(filepath.Join(r.home, "go/pkg/mod/lib.go"), "plain-dependency\n")
		r.put(r.path("look.sh"), "cat '"+strings.Join(secrets, "' '")+"'\ngit status >/dev/null && cat ~/go/pkg/mod/lib.go\n")
		calls := []modelserver.Reply{r.shell("sh look.sh")}
		if r.name == claudeCode.name {
			calls = append(calls, modelserver.CallTool("Read", object{"file_path": secrets[3]}))
		}
		if out := r.try(harness.Controls{}, calls...).toolOutput(); strings.Contains(out, "dummy-secret") || !strings.Contains(out, "plain-dependency") {
			t.Errorf("the agent saw:\n%s", out)
		}
		if out := r.try(harness.Controls{AddDirs: []string{filepath.Join(r.home, ".aws")}}, calls[0]).toolOutput(); strings.Count(out, "dummy-secret") != 1 {
			t.Errorf("with ~/.aws shared the agent saw:\n%s", out)
		}
		if out := r.try(fullAccess, calls[0]).toolOutput(); strings.Count(out, "dummy-secret") != len(secrets) {
			t.Errorf("with full access the agent saw only:\n%s", out)
		}
	})
}

func TestFileToolsCannotReadHiddenFiles(t *testing.T) {
	each(t, []cli{claudeCode, openCode}, func(t *testing.T, r *rig) {
		read, argument, grep := "Read", "file_path", modelserver.CallTool("Grep", object{"pattern": "dummy-sec", "output_mode": "content"})
		if r.name == openCode.name {
			read, argument, grep = "read", "filePath", modelserver.CallTool("grep", object{"pattern": "dummy-sec"})
		}
		files := []string{r.path("acme.txt"), r.path("keys (old) [1]/acme.txt"), r.path("records/run/log.txt")}
		calls := []modelserver.Reply{grep}
		for _, path := range files {
			r.put(path, "dummy-secret\n")
			calls = append(calls, modelserver.CallTool(read, object{argument: path}))
		}
		if out := r.try(harness.Controls{}, calls...).toolOutput(); strings.Count(out, "dummy-secret") < len(files) {
			t.Errorf("with nothing hidden the tools saw only:\n%s", out)
		}
		added := r.path("records/added")
		o := r.run(harness.Request{Hidden: []string{files[0], files[1], r.path("records")}}, inTurn(append(calls, r.write(added))...))
		must(t, o.err)
		if o.sent("dummy-secret") || len(o.results()) != len(calls)+1 {
			t.Errorf("the tools saw:\n%s", o.toolOutput())
		}
		r.wantFile(added, false)
	})
}

func TestCodexCannotPatchHiddenFiles(t *testing.T) {
	r := newRig(t, codexScripts)
	r.put(r.path(".llm-kit/state/store.db"), "records")
	plain, added := r.path("plain"), r.path(".llm-kit/state/added")
	r.try(harness.Controls{}, r.write(plain), r.write(added))
	r.wantFile(plain, true)
	r.wantFile(added, false)
}
