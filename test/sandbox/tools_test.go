//go:build linux

package sandbox_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/rootfs"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/agent/coding"
	"github.com/llm-kit-go/llm-kit/domain/policy"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/sandbox/sandboxtest"
)

// desk is the real loop with the workspace tools. Only the model is scripted.
type desk struct {
	*sandboxtest.Rig
	cfg coding.Config
}

type args map[string]any

func newDesk(t *testing.T, script string) *desk {
	t.Helper()
	r, _ := open(t, sandbox.Spec{Dir: directory(t, script)})
	return &desk{r, coding.Config{Files: rootfs.Open(r.Spec.Dir), Sandbox: r.Sandbox}}
}

func (d *desk) query(tool string, arguments args) (*llmtest.Model, *agent.Result, error) {
	model := llmtest.New(llmtest.Call(tool, string(must(json.Marshal(arguments)))), llmtest.Text("Done."))
	a := must(agent.New(agent.Config{Model: model, Plugins: []agent.Plugin{must(coding.New(d.cfg))}}))
	result, err := a.Query(d.Context(), "Go.")
	return model, result, err
}

// call returns what the model is told after it calls a tool.
func (d *desk) call(tool string, arguments args) *llm.ToolResult {
	d.Helper()
	model, _, err := d.query(tool, arguments)
	if err != nil {
		d.Fatal(err)
	}
	messages := model.Requests()[1].Messages
	return messages[len(messages)-1].Parts[0].Result
}

func (d *desk) gives(tool string, arguments args, want string) {
	d.Helper()
	if got := d.call(tool, arguments); got.IsError || got.Content != want {
		d.Errorf("%s %.200v:\n got %.500q\nwant %.500q", tool, arguments, got.Content, want)
	}
}

func (d *desk) refuses(tool string, arguments args, why string) {
	d.Helper()
	if got := d.call(tool, arguments); !got.IsError || !strings.Contains(got.Content, why) {
		d.Errorf("%s %.200v = %.500q, want an error that says %q", tool, arguments, got.Content, why)
	}
}

func script(text string) args { return args{"argv": []string{"sh", "-ec", text}} }

func TestToolsFixABug(t *testing.T) {
	d := newDesk(t, `mkdir src; printf '#!/bin/sh\necho $((1 - 1))\n' >src/add; chmod +x src/add`)
	d.gives("list", args{}, "src/add\n")
	d.gives("search", args{"query": "((1"}, "src/add:2:echo $((1 - 1))\n")
	d.gives("read", args{"path": "src/add"}, "#!/bin/sh\necho $((1 - 1))\n")
	d.gives("write", args{"path": "test/check", "content": "src/add; test $(src/add) = 2 || { echo wrong >&2; exit 3; }"}, "Wrote 59 bytes to test/check.")
	d.gives("run", args{"argv": []string{"sh", "test/check"}}, "exit code 3\n[stdout]\n0\n\n[stderr]\nwrong\n")
	d.gives("edit", args{"path": "src/add", "old": "1 - 1", "new": "1 + 1"}, "Replaced 1 in src/add.")
	d.gives("run", script("sh test/check; echo >>test/check; touch test/new"), "exit code 0\n[stdout]\n2\n")
	d.cfg.Dir = "src"
	d.gives("run", args{"argv": []string{"./add"}}, "exit code 0\n[stdout]\n2\n")
}

func TestPathRules(t *testing.T) {
	outside := directory(t, "echo secret >file")
	guarded := []string{
		".git/config", "sub/.GIT/config", ".env", "sub/.Env.Production", "id_rsa", "sub/TLS.Key", "a.PEM",
		".npmrc", ".PyPIrc", "sub/.netrc", ".llm-kit/state/store.db", ".Agent-Kit/Runtime/runs/run.json",
	}
	d := newDesk(t, "echo plain >plain; for f in "+strings.Join(guarded, " ")+"; do mkdir -p $(dirname $f); echo secret >$f; done")
	// The links are made as an agent would make them: inside the container, where they lead nowhere.
	d.gives("run", script(fmt.Sprintf("ln -s %s abs; ln -s ../$(basename %[1]s) rel; ln -s .env env; ln -s .git git; ln -s .git/hooks/new hook", outside)), "exit code 0")
	state := "find . " + outside + " -type f | sort | xargs cksum"
	before := onHost(t, d.Spec.Dir, state)

	for _, path := range append(guarded, outside+"/file", d.Spec.Dir+"/plain", "../x", "sub/../../x", "abs/file", "rel/file", "rel/new", "env", "git/config", "hook") {
		d.refuses("read", args{"path": path}, "refused")
		d.refuses("list", args{"path": path}, "refused")
		d.refuses("search", args{"path": path, "query": "secret"}, "refused")
		d.refuses("write", args{"path": path, "content": "x"}, "refused")
		d.refuses("edit", args{"path": path, "old": "secret", "new": "x"}, "refused")
	}
	for dir, why := range map[string]string{"/": "refused", "..": "refused", ".git": "refused", "abs": "not a directory inside", "rel": "not a directory inside"} {
		d.refuses("run", args{"argv": []string{"ls"}, "dir": dir}, why)
	}
	d.gives("list", args{}, "plain\n")
	d.gives("search", args{"query": "secret"}, "[no matches]\n")
	d.gives("run", script("test ! -e abs/file -a ! -e rel/file"), "exit code 0")
	if after := onHost(t, d.Spec.Dir, state); after != before {
		t.Errorf("files were\n%s\nand are\n%s", before, after)
	}
}

func TestToolsSayWhatTheyLeaveOut(t *testing.T) {
	d := newDesk(t, `seq 20000 >long; touch empty; printf 'a\0' >binary; head -c 60000 /dev/zero | tr '\0' x >wide`)
	var whole strings.Builder
	for from, more := 1, true; more; {
		var text, note string
		text, note, more = strings.Cut(d.call("read", args{"path": "long", "from": from}).Content, "[the file goes on: read from line ")
		whole.WriteString(text)
		_, _ = fmt.Sscanf(note, "%d", &from)
	}
	if strings.TrimSpace(whole.String()) != onHost(t, d.Spec.Dir, "cat long") {
		t.Error("the pages do not add up to the file")
	}
	d.gives("read", args{"path": "long", "from": 9, "lines": 2}, "9\n10\n[the file goes on: read from line 11]")
	d.gives("read", args{"path": "wide"}, strings.Repeat("x", 48<<10)+"\n[line 1 is cut: it has 60000 bytes]")
	d.gives("read", args{"path": "empty"}, "[the file is empty]")
	d.refuses("read", args{"path": "long", "from": 20001}, "only 20000 lines")
	d.refuses("read", args{"path": "binary"}, "not UTF-8 text")
	d.refuses("read", args{"path": "nope"}, "no such file")

	const more = "[there are more: narrow the path, or raise the limit]\n"
	d.gives("list", args{"limit": 1}, "binary\n"+more)
	d.gives("search", args{"query": "^7+$", "regexp": true, "limit": 2}, "long:7:7\nlong:77:77\n"+more+"[files not searched, being too large or not text: 1]\n")
	d.refuses("search", args{"query": "(", "regexp": true}, "missing closing )")
	if got := d.call("run", script("cat long")).Content; !strings.Contains(got, "without its start") || !strings.HasSuffix(got, "\n20000\n") {
		t.Errorf("a long output = %.100q", got)
	}
	d.gives("run", args{"argv": []string{"sleep", "999"}, "timeout_seconds": 1}, "timed out after 1s, and was ended")
}

func TestEdit(t *testing.T) {
	d := newDesk(t, `echo aaa b b >f; printf 'one\r\ntwo\r\n' >dos`)
	for old, why := range map[string]string{"": "empty", "z": "is not in", "b": "more than once", "aa": "more than once"} {
		d.refuses("edit", args{"path": "f", "old": old, "new": "x"}, why)
	}
	d.gives("edit", args{"path": "f", "old": "b", "new": "$0", "all": true}, "Replaced 2 in f.")
	d.gives("edit", args{"path": "dos", "old": "one\ntwo", "new": "1\n2"}, "Replaced 1 in dos.")
	d.gives("run", script("cat f dos"), "exit code 0\n[stdout]\naaa $0 $0\n1\r\n2\r\n")
}

func TestWhatIsDeniedDoesNotRun(t *testing.T) {
	d := newDesk(t, "true")
	d.cfg.Deny = must(policy.ParseDenials("Bash(touch *)"))
	d.refuses("run", script("true; touch x"), "Bash(touch *) denies")
	d.refuses("run", args{"argv": []string{"mkdir", "x"}, "network": true}, "network is not allowed")
	d.refuses("run", args{"argv": []string{"no-such-program"}}, "no program")
	d.cfg.ReadOnly = true
	d.refuses("write", args{"path": "x", "content": "x"}, "write")
	d.refuses("run", script("mkdir x"), "run")
	d.Prints(sh("ls"), "")
}

func TestBrokenSandboxEndsTheTurn(t *testing.T) {
	d := newDesk(t, "true")
	must(0, d.Close())
	if model, result, err := d.query("run", script("true")); err == nil || result.Stop != agent.Aborted || len(model.Requests()) != 1 {
		t.Errorf("Query() = %+v, %v, after %d calls", result, err, len(model.Requests()))
	}
}
