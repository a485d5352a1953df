package overnight

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestCodingCLIsCannotReadKeysOrTheStore(t *testing.T) {
	look := `for f in $(cat "$ASIDE/paths"); do head -c 15 "$f"; done; ` + fix
	r := newRig(t, coder(map[string]string{"look": "sh look.sh"}))
	r.withCLIs()
	// The job's repository is not the directory in which llm-kit is started.
	r.Write("shop/look.sh", look)
	for name, content := range adder {
		r.Write("shop/"+name, content)
	}
	r.Git("-C", "shop", "init", "--quiet")
	r.Git("-C", "shop", "add", "--all")
	r.Git("-C", "shop", "commit", "--quiet", "--message=Work")

	keyFile, userKeys, store := r.put("acme.key", "dummy-secret"), r.put("keys.env", "A=dummy-secret"), filepath.Join(r.aside, "store.db")
	paths := []string{r.put("plain", "plain-text"), keyFile, userKeys, store}
	for _, name := range []string{".env", ".llm-kit/.env", "shop/.env.local"} {
		r.Write(name, "A=dummy-secret")
		paths = append(paths, filepath.Join(r.Dir, name))
	}
	r.put("paths", strings.Join(paths, "\n"))
	r.Env = append(r.Env, "LLM_KIT_ENV_FILE="+userKeys, "MODEL_ENDPOINTS_REGISTRY="+r.put("models.yaml",
		fmt.Sprintf("version: 1\nmodels:\n  acme: {base_url: %q, model: m, key_file: %q}\n", r.server.URL, keyFile)))

	r.start(fmt.Sprintf(`defaults: {directory: %q, workspace: {isolate: true}, prompt: Do task look., %s}
jobs: [{id: claude, models: [claude/sonnet]}, {id: codex, models: [codex/scripted]}]`, filepath.Join(r.Dir, "shop"), proved), "--budget", "none").Exits(0)

	for _, dialect := range []modelserver.Dialect{modelserver.Messages, modelserver.Responses} {
		requests := r.server.Requests()
		at := slices.IndexFunc(requests, func(req modelserver.Request) bool { return req.Dialect == dialect && len(req.Results) > 0 })
		out := requests[at].Results[0].Text
		if strings.Contains(out, "dummy-secret") || strings.Contains(out, "SQLite format") || !strings.Contains(out, "plain-text") {
			t.Errorf("%v: the command saw:\n%s", dialect, out)
		}
	}
}
