package council

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestCodingCLIsWorkBehindTheHostGate(t *testing.T) {
	r := newRig(t, cast{
		"coder": func(req modelserver.Request) modelserver.Reply {
			if len(req.Results) == 0 {
				return modelserver.CallTool("exec_command", object{"cmd": rightFix})
			}
			return modelserver.Reply{Text: `{"summary":"Fixed.","decision":"d","risk":"r","artifacts":[],"verification":[]}`}
		},
		"reviewer": func(req modelserver.Request) modelserver.Reply {
			if len(req.Results) > 0 {
				return modelserver.Reply{Text: "Done."}
			}
			return modelserver.Reply{Calls: []modelserver.Call{{Name: "StructuredOutput", Arguments: verdict("approve", "Good.").Text}}}
		},
	}).inDocker()
	codex, err := r.server.Codex(t.TempDir(), testenv.Program(t, "LLM_KIT_TEST_CODEX", "Codex"))
	ok(t, err)
	r.Env = append(r.Env, codex, "CODEX_API_KEY=dummy-codex-key", "ANTHROPIC_BASE_URL="+r.server.URL, "ANTHROPIC_API_KEY=dummy-claude-key",
		"LLM_KIT_CLAUDE_EXECUTABLE="+testenv.Program(t, "LLM_KIT_TEST_CLAUDE", "Claude Code"),
		"LLM_KIT_OPENCODE_EXECUTABLE="+testenv.Program(t, "LLM_KIT_TEST_OPENCODE", "OpenCode"),
		"HTTPS_PROXY="+modelserver.Start(t, modelserver.Say("")).URL, "NO_PROXY=127.0.0.1")
	// The user's entry must beat the bare kind of the same name.
	r.Registry(clitest.Local("box", r.server.URL), "opencode: {kind: opencode, endpoint: box}")
	r.config["sandbox"].(object)["allowHostMutations"], r.config["budget"] = true, "none"
	r.config["agentExecutors"] = object{"coder": "codex/scripted", "reviewer": "claude", "auditor": "opencode"}
	r.workflow["council"] = list{"reviewer", "auditor"}

	gate := r.commit().start(4, "--allow-gates=plan,write,commit")
	if says(t, gate.Pending.Detail, "codex/scripted", "claude", "opencode"); r.server.Count() != 0 {
		t.Fatal("a CLI ran before the host gate")
	}
	if run := r.approve(gate, council.HostTier, 0); !run.Verified || r.commits() != run.Commit || len(run.Results) != 3 {
		t.Errorf("got %s", encode(run))
	}
}

// reviewOnCursor has a script play the reviewer's Cursor, which cannot be installed
// for tests. It does deed and then approves.
func (r *rig) reviewOnCursor(deed string) (program string) {
	program = filepath.Join(r.t.TempDir(), "cursor")
	text := strings.Join(strings.Fields(encode(verdict("approve", "Good.").Text)), " ")
	ok(r.t, os.WriteFile(program, []byte("#!/bin/sh\ntouch \"$0.ran\"\n[ \"$1\" = status ] && exit\ncat >/dev/null\n"+deed+"\ncat <<'END'\n"+
		`{"type":"assistant","message":{"content":[{"text":`+text+"}]}}\n"+`{"type":"result","subtype":"success"}`+"\nEND\n"), 0o700))
	r.config["cursor"], r.config["agentExecutors"] = object{"enabled": true, "command": program}, object{"reviewer": "cursor"}
	return program
}

func TestAReaderThatWritesFails(t *testing.T) {
	r := newRig(t, cast{"coder": shell(rightFix, "")})
	program := r.reviewOnCursor("echo sly >add.sh")
	gate := r.commit().start(4, "--allow-gates=plan,write,commit", "--budget=none")
	if _, err := os.Stat(program + ".ran"); err == nil {
		t.Error("the project's program ran before the host gate")
	}
	says(t, gate.Pending.Detail, program)
	run := r.approve(gate, council.HostTier, 1)
	if says(t, run.Error, "files changed during a read-only step"); len(run.Results) != 1 {
		t.Errorf("the failed turn's approval is in the evidence: %s", encode(run.Results))
	}
	if left := r.Git("-C", run.Worktree, "diff"); r.commits() != "" || strings.Contains(left, "sly") || !strings.Contains(left, "$1 + $2") {
		t.Errorf("the worktree has: %s", left)
	}
}

func TestMCPToolsFollowTheTiers(t *testing.T) {
	echo := func(req modelserver.Request) modelserver.Reply {
		if len(req.Results) == 0 {
			return modelserver.CallTool("mcp__all__echo", object{"message": "hello"})
		}
		return verdict("approve", req.Results[0].Text)
	}
	r := newRig(t, cast{"planner": echo, "coder": shell(rightFix, ""), "reviewer": echo})
	r.workflow["sequence"] = list{"planner", "coder"}
	r.config["mcpServers"] = object{"all": object{
		"transport": "stdio", "command": testenv.Program(t, "LLM_KIT_TEST_NODE", "Node"), "allowHostExecution": true,
		"args":         list{testenv.Need(t, "LLM_KIT_TEST_MCP_EVERYTHING", "server-everything"), "stdio"},
		"allowedTools": list{"echo", "get-sum"}, "readOnlyTools": list{"echo"},
	}}
	host := r.approve(r.commit().start(4, "--allow-gates=plan,write,commit"), council.NetworkTier, 4)
	says(t, host.Pending.Detail, "MCP server all runs")
	says(t, r.Run("mcp", "probe", "all").Exits(0).Stdout, "mcp__all__echo")
	says(t, r.Run("provider", "probe", "local").Exits(0).Stdout, "scripted")
	run := r.approve(host, council.HostTier, 0)
	says(t, run.Results[0].Summary, "hello")
	says(t, run.Results[2].Summary, "hello")
	// The server calls get-sum read-only, and no one has vouched for that.
	if slices.Contains(r.calls("reviewer")[0].Tools, "mcp__all__get-sum") || !slices.Contains(r.calls("coder")[0].Tools, "mcp__all__get-sum") {
		t.Errorf("the reviewer has %q, and the coder %q", r.calls("reviewer")[0].Tools, r.calls("coder")[0].Tools)
	}
}
