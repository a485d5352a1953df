package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
)

// tokens returns a text that is estimated at n tokens.
func tokens(n int) string { return strings.Repeat("ab ", n) }

func size(req llm.Request) int {
	n := len(req.System) + len(strings.Join(results(req.Messages), ""))
	for _, m := range req.Messages {
		n += len(m.Text())
	}
	return n / 3
}

func TestSlidingWindow(t *testing.T) {
	var dropped []int
	s, model := start(t, agent.Config{
		Compaction: agent.Compaction{MaxTurns: 2}, Tools: tools(says("t", "")),
		OnEvent: func(_ context.Context, e agent.Event) {
			if e.Type == agent.Compacted {
				dropped = append(dropped, e.Messages)
			}
		},
	}, llmtest.Text("A1"), calls("t"), llmtest.Text("A2"), llmtest.Text("A3"))
	for _, prompt := range []string{"U1", "U2", "U3"} {
		answer(t, s, prompt)
	}
	equal(t, "request", outline(lastRequest(model).Messages), "U2 assistant tool A2 U3")
	equal(t, "transcript", outline(transcript(t, s)), "U1 A1 U2 assistant tool A2 U3 A3")
	equal(t, "events", fmt.Sprint(dropped), "[2]")
}

func TestFieldFault32CutsFallBetweenWholeRounds(t *testing.T) {
	summaries, rounds := 0, 0
	s, model := start(t, agent.Config{
		MaxDepth: 20, Compaction: agent.Compaction{MaxTokens: 4000, Summarize: true}, Tools: tools(says("a", tokens(300)), says("b", tokens(300))),
	}, llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
		if len(req.Tools) == 0 {
			summaries++
			record := req.Messages[0].Text()
			if n := strings.Count(record, "\ncall "); n == 0 || n%2 != 0 || n != strings.Count(record, "\nresult of ") {
				t.Errorf("the summariser got part of a round: %q", record)
			}
			if summaries > 1 {
				contains(t, record, fmt.Sprint("summary-", summaries-1))
			}
			return llmtest.Text(fmt.Sprint("summary-", summaries))
		}
		if rounds++; rounds > 12 {
			return llmtest.Text("ok")
		}
		return calls("a", "b")
	}).Forever())
	answer(t, s, "the task")
	if summaries < 2 || summaries > 5 {
		t.Errorf("%d summaries of 12 rounds", summaries)
	}
	contains(t, lastRequest(model).Messages[0].Text(), fmt.Sprint("summary-", summaries), "the task")
	for _, req := range model.Requests() {
		equal(t, "a request fits", size(req) <= 3000, true)
	}
	equal(t, "results in the transcript", strings.Join(results(transcript(t, s)), ""), tokens(12*600))
}

func TestFieldFault33TheNewestRoundIsTooLarge(t *testing.T) {
	window := agent.Compaction{MaxTokens: 8000, Summarize: true}
	s, model := start(t, agent.Config{System: tokens(1000), Compaction: window, Tools: tools(says("big", tokens(8000)), says("small", "whole"))},
		calls("big", "small"), llmtest.Text("ok"))
	answer(t, s, "go")
	got := results(lastRequest(model).Messages)
	contains(t, got[0], "[clipped: ")
	equal(t, "the small result", got[1], "whole")
	equal(t, "the request fits", size(lastRequest(model)) < 6000, true)
	equal(t, "the transcript's result", results(transcript(t, s))[0], tokens(8000))

	s, model = start(t, agent.Config{System: tokens(1000), Compaction: window}, llmtest.Text("A").Forever())
	answer(t, s, "first")
	_, err := query(t, s, tokens(8000), agent.TooLarge)
	equal(t, "ErrTooLarge", errors.Is(err, agent.ErrTooLarge), true)
	equal(t, "requests", len(model.Requests()), 1)
	answer(t, s, "third")
	equal(t, "the session goes on", outline(lastRequest(model).Messages), "first A third")
}

func TestFieldFault33AProviderRefusalIsTriedAFewTimesMore(t *testing.T) {
	overflow := llmtest.Fail(&llm.Error{Kind: llm.ContextLength, Unbilled: true})
	cfg := agent.Config{Tools: tools(says("big", tokens(20000)))}
	s, model := start(t, cfg, calls("big"), overflow, llmtest.Text("ok"))
	answer(t, s, "go")
	equal(t, "the second try is smaller", size(lastRequest(model)) < 10000, true)

	s, model = start(t, cfg, calls("big"), overflow.Forever())
	_, err := query(t, s, "go", agent.TooLarge)
	equal(t, "ErrTooLarge", errors.Is(err, agent.ErrTooLarge), true)
	equal(t, "a few requests", len(model.Requests()) > 3 && len(model.Requests()) <= 7, true)

	s, model = start(t, cfg, calls("big"), llmtest.Fail(&llm.Error{Kind: llm.ContextLength}).Forever())
	_, _ = query(t, s, "go", agent.TooLarge)
	equal(t, "requests that may have been paid for", len(model.Requests()), 3)
}

func TestASmallServerIsFittedThoughItsWindowIsUnknown(t *testing.T) {
	s, _ := start(t, agent.Config{Tools: tools(says("big", tokens(100_000)))}, calls("big"),
		llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
			if size(req) > 4096 {
				return llmtest.Fail(&llm.Error{Kind: llm.ContextLength, Unbilled: true})
			}
			return llmtest.Text("ok")
		}).Forever())
	answer(t, s, "go")
}

func TestTheWindowIsTheModelsOwn(t *testing.T) {
	for _, c := range []struct {
		declared, listed, prompt int
		fits                     bool
	}{
		{0, 8192, 9000, false},
		{0, 1_000_000, 150_000, true},
		{0, 1_000_000, 250_000, false},
		{500_000, 1_000_000, 250_000, true},
		{0, 0, 100_000, true},
		{0, 0, 150_000, false},
	} {
		entry, _ := route.NewEntry("m", "openai", "m")
		entry.ContextWindow = c.declared
		a, err := agent.New(agent.Config{Models: []route.Entry{entry}, Router: route.New(route.Config{
			ListWindow: func(string, string) int { return c.listed },
			Open: func(context.Context, route.Entry) (route.Backend, error) {
				return route.Backend{Model: llmtest.New(llmtest.Text("ok"))}, nil
			},
		})})
		if err != nil {
			t.Fatal(err)
		}
		if _, err = a.Query(t.Context(), tokens(c.prompt)); c.fits && err != nil || !c.fits && !errors.Is(err, agent.ErrTooLarge) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAFailedSummaryOnlyLosesTheSummary(t *testing.T) {
	s, model := start(t, agent.Config{Compaction: agent.Compaction{MaxTokens: 2000, Summarize: true}}, llmtest.Text("A"), refuse, llmtest.Text("B"))
	answer(t, s, "one "+tokens(800))
	answer(t, s, "two "+tokens(800))
	equal(t, "request", outline(lastRequest(model).Messages), "two")
}

func TestRewriteCannotBreakTheHistory(t *testing.T) {
	dropLast := func(all []*llm.Message) []*llm.Message { return all[:max(len(all)-1, 1)] }
	s, _ := start(t, agent.Config{Compaction: agent.Compaction{Rewrite: dropLast}, Tools: tools(says("t", ""))}, calls("t"))
	_, err := query(t, s, "go", agent.Aborted)
	contains(t, err, "call call_1_1 has no result")
}

func TestCheckHistory(t *testing.T) {
	user := llm.UserText("hi")
	call := &llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{{Call: &llm.ToolCall{ID: "a"}, Kind: llm.PartToolCall}}}
	result := &llm.Message{Role: llm.RoleTool, Parts: []llm.Part{{Result: &llm.ToolResult{CallID: "a"}, Kind: llm.PartToolResult}}}
	for i, bad := range [][]*llm.Message{{call, result}, {user, call}, {user, result}, {user, call, user, result}, {user, call, result, result}} {
		if agent.CheckHistory(bad) == nil {
			t.Errorf("history %d passed", i)
		}
	}
	equal(t, "a valid history", agent.CheckHistory([]*llm.Message{user, call, result, user}), nil)
}
