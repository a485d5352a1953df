package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
)

func TestBadArgumentsNeverRunATool(t *testing.T) {
	var runs atomic.Int32
	read := agent.NewTool("read", "", func(context.Context, struct {
		Path  string `json:"path"`
		Lines int8   `json:"lines,omitempty"`
	}) (none, error) {
		runs.Add(1)
		return none{}, nil
	})
	for arguments, want := range map[string]string{
		`{"path":"a.t`:             "cut off",
		`["a"]`:                    "not a JSON object",
		`{}`:                       "path",
		`{"path":7}`:               "path",
		`{"path":"a","mode":"w"}`:  "mode",
		`{"path":"a","lines":300}`: "lines",
		`{"path":"a","path":"b"}`:  "path",
	} {
		s, model := start(t, agent.Config{Tools: tools(read)}, llmtest.Call("read", arguments), llmtest.Text("ok"))
		answer(t, s, "go")
		wantResults(t, model, "!")
		contains(t, results(lastRequest(model).Messages), "not run", want)
	}
	equal(t, "runs", runs.Load(), 0)
}

func TestAFaultyToolCostsOneResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan none)
		defer close(stuck)
		var cancelled atomic.Bool
		s, model := start(t, agent.Config{ToolTimeout: time.Second, Tools: tools(
			tool("fails", func(context.Context) (string, error) { return "", errors.New("no disk") }),
			tool("panics", func(context.Context) (string, error) { panic("boom") }),
			tool("exits", func(context.Context) (string, error) { runtime.Goexit(); return "", nil }),
			tool("hangs", func(context.Context) (string, error) { <-stuck; return "late", nil }),
			tool("obeys", func(ctx context.Context) (string, error) { <-ctx.Done(); cancelled.Store(true); return "", ctx.Err() }),
			agent.NewTool("odd", "", func(context.Context, none) (chan int, error) { return nil, nil }),
			says("fine", "fine"),
		)}, calls("fails", "panics", "exits", "hangs", "obeys", "odd", "fien", "fine"), llmtest.Text("ok").Forever())
		began := time.Now()
		answer(t, s, "go")
		equal(t, "time taken", time.Since(began), 1250*time.Millisecond)
		equal(t, "the tool's context ended", cancelled.Load(), true)
		answer(t, s, "again")
		wantResults(t, model, "!Tool fails failed: no disk", "!Tool panics failed: it panicked: boom", "!Tool exits failed",
			"!Tool hangs did not finish within 1s and was cancelled. Its outcome is unknown", "!Tool obeys did not finish",
			"!Tool odd failed: it ran, but", `!There is no tool named "fien": did you mean "fine"?`, "fine")
	})
}

func TestAHugeResultIsClipped(t *testing.T) {
	huge := "start " + strings.Repeat("é", 50<<20) + " end"
	s, model := start(t, agent.Config{Tools: tools(says("dump", huge), says("bytes", "a\xffb"))}, calls("dump", "bytes"), llmtest.Text("ok"))
	answer(t, s, "go")
	got := results(lastRequest(model).Messages)
	if len(got[0]) > 64<<10 || !utf8.ValidString(got[0]) || !strings.HasPrefix(got[0], "start é") || !strings.HasSuffix(got[0], "é end") {
		t.Errorf("the result has %d bytes: %.20q ... %q", len(got[0]), got[0], got[0][len(got[0])-20:])
	}
	contains(t, got[0], "[clipped: 1047")
	equal(t, "invalid UTF-8", got[1], "a\uFFFDb")
}

func TestCallsRunInParallelUnlessSerial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		sleeper := func(name string) agent.Tool {
			return tool(name, func(context.Context) (string, error) {
				defer time.Sleep(time.Second)
				return fmt.Sprint(name, " at ", time.Since(began)), nil
			})
		}
		s, model := start(t, agent.Config{MaxParallel: 2, Tools: tools(sleeper("read"), sleeper("write").Serial())},
			calls("read", "read", "read", "write", "write", "read"), llmtest.Text("ok"))
		answer(t, s, "go")
		wantResults(t, model, "read at 0s", "read at 0s", "read at 1s", "write at 2s", "write at 3s", "read at 4s")
	})
}

func TestRawToolAndCallInfo(t *testing.T) {
	raw := agent.NewRawTool("echo", "", json.RawMessage(`{"type":"object","required":["n"]}`),
		func(ctx context.Context, arguments json.RawMessage) (string, error) {
			return fmt.Sprint(string(arguments), " ", agent.Call(ctx).ID, " ", agent.Call(ctx).User), nil
		})
	s, model := start(t, agent.Config{Tools: tools(raw)}, llmtest.Call("echo", `{}`), llmtest.Call("echo", `{"n":1}`), llmtest.Text("ok"))
	s.User = "ann"
	answer(t, s, "go")
	wantResults(t, model, "!The arguments are not valid", `{"n":1} call_2_1 ann`)
}

func TestStateChangesOnlyWithSuccess(t *testing.T) {
	add := agent.NewStateTool("add", "", func(_ context.Context, sum *int, in struct{ N int }) (int, error) {
		if *sum += in.N; in.N < 0 {
			return 0, errors.New("negative")
		}
		return *sum, nil
	})
	s, model := start(t, agent.Config{Tools: tools(add)},
		llmtest.Calls(llmtest.Use("add", `{"N":2}`), llmtest.Use("add", `{"N":-9}`), llmtest.Use("add", `{"N":3}`)), llmtest.Text("ok"))
	answer(t, s, "go")
	wantResults(t, model, "2", "!", "5")
}

func TestAbortEndsTheTurn(t *testing.T) {
	gone := errors.New("the sandbox is gone")
	s, model := start(t, agent.Config{Tools: tools(tool("run", func(context.Context) (string, error) { return "", agent.Abort(gone) }))}, calls("run"))
	if _, err := query(t, s, "go", agent.Aborted); !errors.Is(err, gone) || len(model.Requests()) != 1 {
		t.Errorf("got %v after %d requests", err, len(model.Requests()))
	}
}

func TestCallsThatShareAnIDHaveTheirOwnKeys(t *testing.T) {
	key := tool("key", func(ctx context.Context) (string, error) { return agent.Call(ctx).Key, nil })
	call := llmtest.Use("key", "{}")
	call.ID = "call_0"
	s, model := start(t, agent.Config{Tools: tools(key)}, llmtest.Calls(call), llmtest.Text("ok"), llmtest.Calls(call), llmtest.Text("ok"))
	answer(t, s, "one")
	answer(t, s, "two")
	wantResults(t, model, s.ID()+"/1.1.1", s.ID()+"/2.1.1")
}

func TestAnApprovalRuleThatPanicsAsks(t *testing.T) {
	var runs atomic.Int32
	pay := counted("pay", &runs).NeedsApprovalIf(func(json.RawMessage) bool { panic("boom") })
	s, _ := start(t, agent.Config{Tools: tools(pay)}, calls("pay"))
	equal(t, "approvals", len(stops(t, s, "go", agent.Waiting).Approvals), 1)
	equal(t, "runs", runs.Load(), 0)
}
