package completion_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/png"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// shell has the model run a command, and then do as last does.
func shell(command string, last modelserver.Script) modelserver.Script {
	return func(req modelserver.Request) modelserver.Reply {
		if len(req.Results) == 0 {
			return reply(modelserver.CallTool("exec_command", object{"cmd": command, "yield_time_ms": 30_000}))(req)
		}
		return last(req)
	}
}

func file(path, content string) object {
	return object{"path": path, "size": len(content), "sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
}

func TestWorkspace(t *testing.T) {
	done, none := say("Done."), []any{}
	check(t, []call{
		{
			name: "whole tree", request: v2(inWork + `, "expect_files": ["./docs//new.md"]`), cli: "CODEX", want: "0 completed",
			files:  files{"work/gone.txt": "x", "work/same.txt": "same"},
			script: shell("mkdir docs; printf new >docs/new.md; rm gone.txt; ln -s old.txt link; touch -r old.txt t; printf OLD >old.txt; touch -r t old.txt; rm t", done),
			result: object{
				"files": []any{file("docs/new.md", "new"), file("old.txt", "OLD")}, "deleted_files": []any{"gone.txt"}, "manifest": object{"scope": "all"},
				"cost.class": nil,
			},
		},
		{
			name: "watched", request: v2(inWork + `, "watch_files": ["old.txt", "never"], "expect_files": ["a"]`), cli: "CODEX", want: "0 completed",
			script: shell("printf a >a; printf b >b; rm old.txt", done),
			result: object{"files": []any{file("a", "a")}, "deleted_files": []any{"old.txt"}, "manifest.watched_paths": []any{"a", "never", "old.txt"}},
		},
		{
			name: "left from before", request: v2(inWork + `, "expect_files": ["old.txt"]`), cli: "CODEX", script: done,
			want: "1 failed expected-files-missing", before: "0 completed", says: "old.txt is left from before",
		},
		{
			name: "written again as it was", request: v2(inWork + `, "expect_files": ["old.txt"]`), cli: "CODEX", script: shell("printf old >old.txt", done),
			want: "0 completed", result: object{"files": none, "deleted_files": none},
		},
		{
			name: "read-only", request: v2(`"model": "reader", "mode": "workspace", "working_dir": "work", "expect_files": ["a"]`), cli: "CODEX",
			script: shell("printf a >a", done), want: "1 failed expected-files-missing", result: object{"files": none},
		},
		{
			name: "watched file becomes a link", request: v2(inWork + `, "watch_files": ["a"]`), cli: "CODEX", script: shell("ln -s old.txt a", done),
			want: "1 failed workspace-scan-failed", result: object{"files": nil},
		},
		{
			name: "failure after a write", request: v2(inWork), cli: "CODEX", script: shell("printf a >a", fault(400, "Oops")),
			want: "1 failed execution", result: object{"files": []any{file("a", "a")}},
		},
	})
}

func TestCodingCLIAnswers(t *testing.T) {
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	check(t, []call{
		{
			name: "Codex with an image and a schema", cli: "CODEX", files: files{"a.png": picture.String()}, script: say(`{"label": "bug"}`),
			request: v2(`"model": "luna", "effort": "xhigh", "images": ["a.png"], "max_tokens": 9, "output_schema": ` + labelSchema), want: "0 completed",
			sent: object{"reasoning.effort": "xhigh"}, result: object{"output.structured.label": "bug", "params.dropped": []any{"max_tokens"}},
		},
		{
			name: "Claude", cli: "CLAUDE", request: v2(`"model": "claude", "effort": "low", "system": "Be brief."`), want: "0 completed",
			result: object{"output.text": "Hello.", "resolved.model_verified": true, "cost.estimated_source": "claude-cli.total_cost_usd"},
		},
	})
}

func TestControlsAreAppliedAndReported(t *testing.T) {
	t.Parallel()
	applied := func(o observed, id string) bool {
		list, _ := at(o.document, "execution_controls_applied").([]any)
		return slices.Contains(list, any(id))
	}
	env := call{cli: "CODEX", script: shell("env >env; printf x >../escaped", say("Done.")), want: "0 completed", env: []string{"BUILD_MODE=visible"}}
	for members, want := range map[string][3]bool{
		inWork: {true, true, false},
		`"model": "solo", "mode": "workspace", "working_dir": "work"`:                                                               {false, false, true},
		`"model": "solo", "mode": "workspace", "working_dir": "work", "codex_config": {"shell_environment_policy.inherit": "core"}`: {false, true, true},
	} {
		env.request = v2(members)
		o := env.checkOurs(t)
		seen := "\n" + o.project.Read("work/env")
		got := [3]bool{strings.Contains(seen, "BUILD_MODE="), strings.Contains(seen, "\nHOME="), applied(o, "native-subagents-deny")}
		if _, err := os.Stat(o.project.Path("escaped")); got != want || err == nil || strings.Contains(seen, acmeKey) || !applied(o, "network-disable") {
			t.Errorf("%s: saw the user's variable, saw HOME, denied subagents = %v, want %v\n%s\n%s", members, got, want, o, seen)
		}
	}

	env.request = v2(`"model": "writer"`)
	o := env.checkOurs(t)
	if !applied(o, "text-only-mode") || len(o.requests[0].Tools) > 0 {
		t.Errorf("a completion was offered %v\n%s", o.requests[0].Tools, o)
	}
}

func TestAnInterruptedRunStillHasAReceipt(t *testing.T) {
	t.Parallel()
	p, server := call{cli: "CODEX", script: shell("printf a >a", reply(modelserver.Reply{Hang: true}))}.setUp(t)
	running := p.Start("completion", "complete", "--request-file", p.Write("request.json", v2(inWork)))
	clitest.Eventually(t, "the command has run", func() bool { return server.Count() == 2 })
	must(t, running.Signal(os.Interrupt))
	var result object
	running.Wait().Exits(130).JSON(&result)
	if result["status"] != "failed" || text(result["files"]) != text([]any{file("a", "a")}) {
		t.Errorf("got %s", text(result))
	}
}
