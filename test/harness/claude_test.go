package harness_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestClaudeScopedDenial(t *testing.T) {
	r := newRig(t, claudeCode)
	calls := []modelserver.Reply{r.shell("touch free"), r.shell("true && touch locked"), r.shell(`touch "(a) b"`)}
	for list, made := range map[string]bool{
		"": true,
		`Bash(touch locked*),Bash(touch "(a) b")`: false,
		`bash(touch locked*) BASH(touch "(a) b")`: false,
	} {
		for _, controls := range []harness.Controls{{}, fullAccess} {
			controls.Allow = []harness.Rule{{Tool: "Bash"}}
			o := r.try(denying(t, controls, list), calls...)
			r.wantFile(r.path("free"), true)
			r.wantFile(r.path("locked"), made)
			r.wantFile(r.path("(a) b"), made)
			if !made {
				o.wantApplied(t, harness.DisallowedTools, harness.AllowedTools)
			}
		}
	}

	r.try(denying(t, harness.Controls{}, "Write,Bash(git push *)"), r.shell("touch free")).wantApplied(t, harness.DisallowedTools, harness.TextOnlyMode)
	r.wantFile(r.path("free"), false)
}

func TestClaudeAllowedTools(t *testing.T) {
	r := newRig(t, claudeCode)
	r.put(filepath.Join(r.home, "notes"), "private words")
	read := modelserver.CallTool("Read", object{"file_path": filepath.Join(r.home, "notes")})
	if r.try(harness.Controls{}, read).sent("private words") {
		t.Error("a file outside the directory was read without being allowed")
	}
	if !r.try(harness.Controls{Allow: []harness.Rule{{Tool: "Read"}}}, read).sent("private words") {
		t.Error("an allowed tool was refused")
	}
}

func TestClaudeWebTools(t *testing.T) {
	r := newRig(t, claudeCode)
	for _, on := range []bool{false, true} {
		// The search itself is one more request to the model's server.
		o := r.run(harness.Request{Controls: harness.Controls{Network: on}}, inTurn(modelserver.CallTool("WebSearch", object{"query": "weather"})))
		must(t, o.err)
		if searched := slices.ContainsFunc(o.requests, func(req modelserver.Request) bool { return slices.Contains(req.Tools, "web_search") }); searched != on {
			t.Errorf("network %t: searched: %t: %s", on, searched, o.toolOutput())
		}
	}
}

func TestClaudeWithoutASandbox(t *testing.T) {
	r := newRig(t, claudeCode)
	bin := t.TempDir()
	for _, name := range []string{"bash", "sh", "touch"} {
		path, err := exec.LookPath(name)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	r.env = append(r.env, "PATH="+bin)
	r.put(r.path("work.sh"), "touch ran")

	o := r.try(harness.Controls{}, r.write(r.path("written")), r.shell("sh work.sh"))
	r.wantFile(r.path("written"), true)
	r.wantFile(r.path("ran"), false)
	if slices.Contains(o.Applied, harness.SandboxMode) {
		t.Errorf("applied %v, though there was no sandbox", o.Applied)
	}
	for _, controls := range []harness.Controls{{Sandbox: harness.WorkspaceWrite}, {Allow: []harness.Rule{{Tool: "Bash"}}}} {
		o := r.run(harness.Request{Controls: controls}, modelserver.Say("ok"))
		if e := harnesstest.Failure(t, o.err, llm.Unreachable); len(o.requests) > 0 || !e.Unbilled || !strings.Contains(e.Message, "bubblewrap") {
			t.Errorf("under %+v: %d requests, %v", controls, len(o.requests), e)
		}
	}
	r.try(fullAccess, r.shell("sh work.sh"))
	r.wantFile(r.path("ran"), true)
}

func TestClaudeSystemMode(t *testing.T) {
	r := newRig(t, claudeCode)
	size := map[harness.SystemMode]int{}
	for _, mode := range []harness.SystemMode{harness.Replace, harness.Append} {
		o := r.run(harness.Request{System: "Be brief.", Controls: harness.Controls{TextOnly: true, SystemMode: mode}}, modelserver.Say("ok"))
		must(t, o.err)
		if size[mode] = len(o.requests[0].System); !strings.Contains(o.requests[0].System, "Be brief.") {
			t.Errorf("%s: system = %q", mode, o.requests[0].System)
		}
	}
	if size[harness.Append] < size[harness.Replace]+1000 {
		t.Errorf("system sizes = %v, want Claude Code's own instructions only under append", size)
	}
}

func TestClaudeSpendCeiling(t *testing.T) {
	r := newRig(t, claudeCode)
	endless := r.shell("true")
	endless.Usage = &modelserver.Usage{Input: 10_000, Output: 1000}
	o := r.run(harness.Request{Controls: harness.Controls{MaxSpend: 10 * money.Cent}}, modelserver.Sequence(endless))
	usage := harnesstest.Failure(t, o.err, llm.CutOff).Response.Usage
	if calls := int64(len(o.requests)); usage.Input != 10_000*calls || *usage.Cost < 10*money.Cent || *usage.Cost > 20*money.Cent {
		t.Errorf("stopped after %d calls, %d input tokens and %v", calls, usage.Input, usage.Cost)
	}
}

// After a cut-off, Claude Code has the model go on, and reports only the last piece.
func TestClaudeResumedAnswerIsWhole(t *testing.T) {
	r := newRig(t, claudeCode)
	o := r.run(harness.Request{Controls: textOnly}, modelserver.Sequence(
		modelserver.Reply{Text: "One, two,", Finish: modelserver.Length}, modelserver.Reply{Text: " three."}))
	must(t, o.err)
	if got := o.Response.Message.Text(); got != "One, two, three." {
		t.Errorf("answer = %q", got)
	}
}
