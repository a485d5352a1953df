package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

func TestEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var events []agent.Event
		usage := llm.Usage{Input: 1e6, Output: 2}
		s, _ := start(t, agent.Config{
			Price: &budget.Price{Input: money.Dollar},
			Tools: tools(tool("t", func(context.Context) (string, error) { return "", errors.New("no") })),
			OnEvent: func(_ context.Context, e agent.Event) {
				events = append(events, e)
				panic("a faulty subscriber")
			},
		}, llmtest.Fail(&llm.Error{Kind: llm.Server, Unbilled: true}), calls("t").Usage(usage), llmtest.Text("ok").Usage(usage))
		answer(t, s, strings.Repeat("é", 600))

		var names []string
		for _, e := range events {
			names = append(names, strings.TrimSuffix(string(e.Type)+":"+e.Phase, ":"))
			equal(t, "ids and time", e.Session == s.ID() && e.Turn == 1 && !e.At.IsZero(), true)
		}
		equal(t, "events", strings.Join(names, " "), "turn.start completion.start error:completion completion.end completion.start completion.end "+
			"tool.call error:tool tool.result completion.start completion.end turn.end")
		equal(t, "preview", events[0].Text, strings.Repeat("é", 500)+"…")
		equal(t, "call id", events[6].CallID, "call_2_1")
		equal(t, "one call's cost", events[5].Cost.Spent, money.Dollar)
		equal(t, "the turn's cost", events[11].Cost.Spent, 2*money.Dollar)
		equal(t, "the turn's output", events[11].Usage.Output, 4)
	})
}

func TestOnlyEventsLimitsTheSubscriberAndNotAStream(t *testing.T) {
	var seen []string
	s, _ := start(t, agent.Config{
		Tools:      tools(tool("t", func(context.Context) (string, error) { return "", errors.New("no") })),
		OnlyEvents: []agent.EventType{agent.ToolResult},
		OnEvent:    func(_ context.Context, e agent.Event) { seen = append(seen, string(e.Type)) },
	}, calls("t"), llmtest.Text("ok"))
	var last agent.Event
	for e, err := range s.Stream(t.Context(), "go") {
		equal(t, "error", err, nil)
		last = e
	}
	equal(t, "the subscriber's events", strings.Join(seen, " "), "error tool.result")
	equal(t, "the stream's last event", last.Type, agent.TurnEnd)
}

func TestSecretsReachNoEventAndNoErrorSentToTheModel(t *testing.T) {
	secret := "ghp_" + strings.Repeat("a1B2c3", 6)
	var logged strings.Builder
	log := agent.LogEvents(slog.New(slog.NewTextHandler(&logged, nil)))
	s, model := start(t, agent.Config{
		Tools: tools(says("read", "token "+secret), tool("push", func(context.Context) (string, error) { return "", errors.New("bad " + secret) })),
		OnEvent: func(ctx context.Context, e agent.Event) {
			log(ctx, e)
			equal(t, "encoding", json.NewEncoder(&logged).Encode(e), nil)
		},
	}, calls("read", "push"), llmtest.Call("read", `{"x":"`+secret+`"}`), llmtest.Text(secret))
	answer(t, s, strings.Repeat(".", 489)+" "+secret)
	contains(t, logged.String(), "msg=runtime.tool.call", "[REDACTED]")
	equal(t, "the secret is in the log", strings.Contains(logged.String(), secret[:10]), false)
	wantResults(t, model, "token "+secret, "!Tool push failed: bad [REDACTED]", "!")
}

func TestLeavingAStreamCancelsTheTurn(t *testing.T) {
	for _, at := range []agent.EventType{agent.TurnStart, agent.TextDelta, agent.ToolCall} {
		synctest.Test(t, func(t *testing.T) { // It fails if a goroutine is left.
			var runs atomic.Int32
			s, _ := start(t, agent.Config{Tools: tools(counted("t", &runs))}, llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
				if req.Messages[len(req.Messages)-1].Text() == "next" {
					return llmtest.Text("ok")
				}
				return calls("t", "t").After("Let me see.")
			}).Forever())
			for e := range s.Stream(t.Context(), "go") {
				if e.Type == at {
					break
				}
			}
			answer(t, s, "next")
			equal(t, "runs after leaving at "+string(at), runs.Load(), 0)
		})
	}
}

func TestAStreamEndsWithItsError(t *testing.T) {
	s, model := start(t, agent.Config{}, llmtest.Fail(&llm.Error{Kind: llm.Truncated}).After("Hel"))
	var seen []string
	for e, err := range s.Stream(t.Context(), "go") {
		if seen = append(seen, string(e.Type)); err != nil {
			seen[len(seen)-1] = "ERR"
		}
	}
	equal(t, "stream", strings.Join(seen, " "), "turn.start completion.start text.delta error completion.end error turn.end ERR")
	equal(t, "requests after text was shown", len(model.Requests()), 1)
}
