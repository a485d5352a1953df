package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// storm is one session under a random mix of cancels, failures, approvals and compaction.
type storm struct {
	t      *testing.T
	random *rand.Rand
	cancel context.CancelFunc
	calls  int

	mu   sync.Mutex
	runs map[string]int
	seen map[string]bool
}

func TestHistoryStaysValidUnderCancelFailureAndCompaction(t *testing.T) {
	db, seen := open(t, t.TempDir()), map[string]bool{}
	for seed := range uint64(220) {
		var sessions store.Store
		if seed >= 200 {
			sessions = db
		}
		s := &storm{t: t, random: rand.New(rand.NewPCG(seed, 4)), runs: map[string]int{}, seen: seen}
		if s.play(sessions); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
	for _, want := range []string{"answered", "cancelled", "failed", "cut_off", "too_large", "waiting", "depth_limit", "compaction", "tool.interrupted", "summary"} {
		equal(t, "the mix included "+want, seen[want], true)
	}
}

func (s *storm) play(sessions store.Store) {
	t, r := s.t, s.random
	window := agent.Compaction{MaxTokens: 1000 + r.IntN(3000), MaxTurns: r.IntN(4), Summarize: r.IntN(2) == 0}
	act := func(name string) agent.Tool { return agent.NewTool(name, "", s.act) }
	session := must(agent.New(agent.Config{
		Model: llmtest.New(llmtest.Func(s.reply).Forever()), Retry: route.Retry{Tries: 1}, Store: sessions, MaxDepth: 1 + r.IntN(6), Compaction: window,
		Tools: []agent.Tool{act("once"), act("serial").Serial(), act("gated").NeedsApproval(), act("safe").Repeatable()},
		OnEvent: func(_ context.Context, e agent.Event) {
			s.seen[string(e.Type)], s.seen[string(e.Stop)] = true, true
			s.seen["summary"] = s.seen["summary"] || e.Type == agent.Compacted && e.Text != ""
		},
	}))(t).Session("")

	var settled []byte
	for turn := range 12 {
		ctx, cancel := context.WithCancel(t.Context())
		s.cancel = cancel
		events, leaveAt := session.StreamResume(ctx), r.IntN(80)
		if r.IntN(4) > 0 {
			events = session.Stream(ctx, fmt.Sprint("prompt ", turn, s.filler()))
		}
		for range events {
			if leaveAt--; leaveAt == 0 {
				break
			}
		}
		cancel()
		for _, call := range must(session.Approvals(t.Context()))(t) {
			if r.IntN(2) == 0 {
				ok(t, session.Approve(t.Context(), call.ID))
			} else {
				ok(t, session.Reject(t.Context(), call.ID, ""))
			}
		}
		messages := must(session.Transcript(t.Context()))(t)
		s.check("the transcript", messages)
		whole := must(json.Marshal(messages))(t)
		equal(t, "the transcript only grows", strings.HasPrefix(string(whole), string(settled)), true)
		if len(messages) > 1 { // The last results may yet be replaced by real ones.
			settled = must(json.Marshal(messages[:len(messages)-1]))(t)
			settled = settled[:len(settled)-1]
		}
	}
}

func (s *storm) filler() string {
	return strings.Repeat(" word", []int{0, 0, 0, 20, 20, 200, 200, 3000}[s.random.IntN(8)])
}

// check states the rules anew, so as not to lean on the product's own check.
func (s *storm) check(what string, messages []*llm.Message) {
	var open []string
	for i, m := range messages {
		var answered []string
		for _, p := range m.Parts {
			if p.Result != nil {
				answered = append(answered, p.Result.CallID)
			}
		}
		if !slices.Equal(answered, open) || (m.Role == llm.RoleTool) != (len(open) > 0) || i == 0 && m.Role != llm.RoleUser || len(m.Parts) == 0 {
			s.t.Errorf("%s: message %d (%s) answers %v, and %v are open", what, i, m.Role, answered, open)
		}
		open = nil
		for _, call := range m.Calls() {
			open = append(open, call.ID)
		}
	}
	equal(s.t, what+": calls with no result", len(open), 0)
}

func (s *storm) reply(_ context.Context, req llm.Request) llmtest.Step {
	s.check("a request", req.Messages)
	equal(s.t, "a request ends with something to answer", req.Messages[len(req.Messages)-1].Role != llm.RoleAssistant, true)
	r := s.random
	switch n := r.IntN(20); {
	case n == 0:
		s.cancel()
		return llmtest.Hang().After("Let me")
	case n == 1:
		return llmtest.Fail(&llm.Error{Kind: []llm.ErrorKind{llm.Server, llm.ContextLength}[r.IntN(2)]})
	case n == 2:
		return llmtest.Reply(&llm.Response{Message: llm.AssistantText("The ans"), Finish: llm.FinishLength})
	case n < 7 || len(req.Tools) == 0:
		return llmtest.Text("answer" + strings.Repeat("-word", r.IntN(300)))
	}
	calls := make([]llm.ToolCall, 1+r.IntN(3))
	for i := range calls {
		name := []string{"once", "once", "once", "serial", "serial", "safe", "safe", "gated", "unknown"}[r.IntN(9)]
		arguments := fmt.Sprintf(`{"Safe":%t,"Fate":%d,"Size":%d}`, name == "safe", r.IntN(12), len(s.filler()))
		calls[i] = llmtest.Use(name, arguments[:len(arguments)-r.IntN(10)/9])
		s.calls++
		calls[i].ID = fmt.Sprint("c", s.calls)
	}
	return llmtest.Calls(calls...)
}

type order struct {
	Safe       bool
	Fate, Size int
}

func (s *storm) act(ctx context.Context, in order) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := agent.Call(ctx).ID
	if s.runs[id]++; s.runs[id] > 1 && !in.Safe {
		s.t.Errorf("call %s ran twice", id)
	}
	switch in.Fate {
	case 0:
		panic("boom")
	case 1:
		return "", errors.New("no")
	case 2:
		if s.runs[id] == 1 {
			s.cancel()
			return "", ctx.Err()
		}
	}
	return strings.Repeat("x", in.Size), nil
}
