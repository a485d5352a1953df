package cursor_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/cursor"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

// answer follows Cursor's documented events. It is no recording.
func answer(text string) string {
	return `{"type":"system","subtype":"init","apiKeySource":"login","session_id":"s","model":"Composer"}
{"type":"user","message":{"role":"user","content":[{"type":"text","text":"the prompt"}]},"session_id":"s"}
{"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"Let me look."}]},"session_id":"s"}
{"type":"tool_call","subtype":"started","call_id":"1","tool_call":{"readToolCall":{"args":{"path":"a"}}},"session_id":"s"}
{"type":"tool_call","subtype":"completed","call_id":"1","tool_call":{"readToolCall":{"result":{"success":{"content":"x"}}}},"session_id":"s"}
{"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"` + text + `"}]},"session_id":"s"}
{"type":"result","subtype":"success","duration_ms":12,"is_error":false,"result":"Let me look.` + text + `","session_id":"s"}
`
}

func TestConformance(t *testing.T) {
	harnesstest.Runner(t, harnesstest.CLI{
		New:      func(l process.Launcher, env []string) harness.Runner { return cursor.New(l, env) },
		Variable: "LLM_KIT_CURSOR_EXECUTABLE", Model: "auto", Answer: answer,
	})
}

func TestSandboxes(t *testing.T) {
	for _, test := range []struct {
		controls harness.Controls
		ends     []string
	}{
		{harness.Controls{}, []string{"--model=auto", "--sandbox=enabled"}},
		{harness.Controls{Sandbox: harness.ReadOnly}, []string{"--sandbox=enabled", "--mode=ask"}},
		{harness.Controls{Sandbox: harness.FullAccess, Network: true}, []string{"--sandbox=disabled", "--force"}},
	} {
		l, dir := &harnesstest.Launcher{Stdout: answer("ok")}, t.TempDir()
		if _, err := cursor.New(l, nil).Run(t.Context(), harness.Request{Model: "auto", Prompt: "hi", Dir: dir, Controls: test.controls}); err != nil {
			t.Fatal(err)
		}
		left, _ := os.ReadDir(dir)
		if argv := l.Commands()[0].Argv; !slices.Equal(argv[len(argv)-2:], test.ends) || len(left) > 0 {
			t.Errorf("under %+v: ran %q, and left %v in the project", test.controls, argv, left)
		}
	}
}

func TestRunWithNoDirectoryDeniesEveryTool(t *testing.T) {
	var rules []byte
	l := &harnesstest.Launcher{Stdout: answer("ok"), During: func(cmd process.Command) {
		rules, _ = os.ReadFile(filepath.Join(cmd.Dir, ".cursor", "cli.json"))
	}}
	if _, err := cursor.New(l, nil).Run(t.Context(), harness.Request{Prompt: "hi", Controls: harness.Controls{Sandbox: harness.ReadOnly}}); err != nil {
		t.Fatal(err)
	}
	_, denied, _ := strings.Cut(string(rules), `"deny"`)
	for _, tool := range []string{"Shell(", "Read(", "Write(", "WebFetch(", "Mcp("} {
		if !strings.Contains(denied, tool) {
			t.Errorf("%s) is not denied: %s", tool, rules)
		}
	}
}

func TestFailureOnStderr(t *testing.T) {
	for stderr, want := range map[string]llm.ErrorKind{
		"Error: Authentication required. Please run 'agent login' first.": llm.Auth,
		"You've hit your usage limit.":                                    llm.Quota,
		"Cannot use this model: x.":                                       llm.BadRequest,
	} {
		l := &harnesstest.Launcher{Stderr: stderr, ExitCode: 1}
		_, err := cursor.New(l, nil).Run(t.Context(), harness.Request{Prompt: "hi", Dir: t.TempDir()})
		_ = harnesstest.Failure(t, err, want)
	}
}
