package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/agent/builtin"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

var refuse = llmtest.Fail(&llm.Error{Kind: llm.BadRequest, Message: "no", Unbilled: true})

func TestOnlyAWholeAnswerIsASuccess(t *testing.T) {
	for want, step := range map[agent.Stop]llmtest.Step{
		agent.CutOff:  llmtest.Reply(&llm.Response{Message: llm.AssistantText("The ans"), Finish: llm.FinishLength}),
		agent.Refused: llmtest.Reply(&llm.Response{Finish: llm.FinishRefusal}),
		agent.Empty:   llmtest.Text(" "),
		agent.Failed:  refuse,
	} {
		s, model := start(t, agent.Config{}, step, llmtest.Text("ok"))
		stops(t, s, "one", want)
		equal(t, "transcript", outline(transcript(t, s)), "")
		answer(t, s, "two")
		equal(t, "the next request", outline(lastRequest(model).Messages), "two")
	}
}

func TestDepthLimit(t *testing.T) {
	var runs atomic.Int32
	cfg := agent.Config{MaxDepth: 2, Tools: tools(counted("t", &runs))}
	s, _ := start(t, cfg, calls("t"), calls("t"), llmtest.Text("ok"))
	equal(t, "rounds", answer(t, s, "within the limit").Rounds, 2)

	runs.Store(0)
	s, model := start(t, cfg, calls("t"), calls("t"), calls("t"), llmtest.Text("as far as I got"))
	res, err := query(t, s, "go", agent.DepthLimit)
	equal(t, "ErrDepth", errors.Is(err, agent.ErrDepth), true)
	equal(t, "text", res.Text, "as far as I got")
	equal(t, "tool choice", lastRequest(model).ToolChoice, llm.NoTools)
	wantResults(t, model, "run 1", "run 2", "!Not run: the limit of 2 rounds")

	runs.Store(0)
	cfg.MaxDepth = agent.NoRounds
	s, model = start(t, cfg, calls("t").Forever())
	stops(t, s, "a model that ignores the tool choice", agent.DepthLimit)
	equal(t, "requests", len(model.Requests()), 2)
	equal(t, "runs", runs.Load(), 0)
}

func TestARetryGoesOnWhereTheTurnFailed(t *testing.T) {
	for _, retry := range []string{"", "go"} {
		var runs atomic.Int32
		s, model := start(t, agent.Config{Tools: tools(counted("t", &runs))}, calls("t"), refuse, llmtest.Text("ok"))
		stops(t, s, "go", agent.Failed)
		answer(t, s, retry)
		equal(t, "request", outline(lastRequest(model).Messages), "go assistant tool")
		equal(t, "runs", runs.Load(), 1)
		equal(t, "a resume of a finished turn", answer(t, s, "").Text, "ok")
	}
}

func TestCallTimeoutCancels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := start(t, agent.Config{CallTimeout: 3 * time.Second}, llmtest.Hang())
		began := time.Now()
		_, err := query(t, s, "go", agent.Failed)
		contains(t, err, "no whole answer within 3s")
		equal(t, "time taken", time.Since(began), 3*time.Second)
	})
}

func TestFieldFault34CancelWhileAToolRuns(t *testing.T) {
	for next, want := range map[string][]string{
		"something else": {"done", "!The call was interrupted, and its outcome is unknown", "!The call was interrupted", "!The turn was interrupted before"},
		"":               {"done", "!The call was interrupted, and its outcome is unknown", "second go", "done"},
	} {
		synctest.Test(t, func(t *testing.T) {
			slow := func(name string) agent.Tool {
				ran := false
				return tool(name, func(ctx context.Context) (string, error) {
					if ran {
						return "second go", nil
					}
					ran = true
					<-ctx.Done()
					return "", ctx.Err()
				})
			}
			s, model := start(t, agent.Config{Tools: tools(says("quick", "done"), slow("send"), slow("read").Repeatable(), says("last", "done").Serial())},
				calls("quick", "send", "read", "last"), llmtest.Text("ok"))
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if res, err := s.Query(ctx, "go"); res.Stop != agent.Cancelled || !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("stopped as %s: %v", res.Stop, err)
			}
			answer(t, s, next)
			wantResults(t, model, want...)
		})
	}
}

func TestApprovalInMemory(t *testing.T) {
	var runs atomic.Int32
	ctx := t.Context()
	s, model := start(t, agent.Config{Tools: tools(counted("pay", &runs), says("after", "after").Serial()), Approve: []string{"pay"}},
		calls("pay", "pay", "after"), calls("pay"), llmtest.Text("ok"))
	waiting := stops(t, s, "go", agent.Waiting).Approvals
	equal(t, "a new prompt", len(stops(t, s, "other", agent.Waiting).Approvals), 2)
	equal(t, "an unknown id", errors.Is(s.Approve(ctx, "x"), durable.ErrNoInterrupt), true)
	if err := errors.Join(s.Approve(ctx, waiting[0].ID), s.Reject(ctx, waiting[1].ID, "Too much.")); err != nil {
		t.Fatal(err)
	}
	equal(t, "a change of mind", errors.Is(s.Approve(ctx, waiting[1].ID), interrupt.ErrConflict), true)
	again := stops(t, s, "", agent.Waiting).Approvals
	equal(t, "the same arguments are asked about anew", again[0].ID != waiting[0].ID, true)
	wantResults(t, model, "run 1", "!A person declined this call, so it was not run. Too much.", "after")
}

func TestStructuredAnswers(t *testing.T) {
	type verdict struct {
		OK bool `json:"ok"`
	}
	s, model := start(t, agent.Config{Tools: tools(says("t", "x"))}, calls("t"), llmtest.Text(`{"ok":"yes"}`), llmtest.Text(`{"ok":true}`))
	got, _, err := agent.QueryAs[verdict](t.Context(), s, "go")
	if err != nil || !got.OK {
		t.Fatalf("got %v, %v", got, err)
	}
	first, last := model.Requests()[0], lastRequest(model)
	equal(t, "the schema is only described while tools may be called", first.Schema == nil && strings.Contains(first.System, `"ok"`), true)
	equal(t, "and enforced after that", last.Schema != nil && last.ToolChoice == llm.NoTools, true)
	contains(t, last.Messages[4].Text(), "/ok")

	s, model = start(t, agent.Config{}, llmtest.Text("no JSON").Forever())
	if _, res, err := agent.QueryAs[verdict](t.Context(), s, "go"); res.Stop != agent.Invalid || err == nil || len(model.Requests()) != 3 {
		t.Errorf("stopped as %s after %d requests: %v", res.Stop, len(model.Requests()), err)
	}
}

func TestBudgetHoldsAcrossTurns(t *testing.T) {
	s, model := start(t, agent.Config{
		Price: &budget.Price{Output: 1000 * money.Dollar}, Budget: money.Dollar, Request: llm.Request{MaxTokens: 400},
	}, llmtest.Text("ok").Usage(llm.Usage{Input: 5, Output: 400}).Forever())
	equal(t, "cost", answer(t, s, "one").Cost.Spent, 40*money.Cent)
	answer(t, s, "two")
	_, err := query(t, s, "three", agent.OutOfFunds)
	equal(t, "ErrExhausted", errors.Is(err, budget.ErrExhausted), true)
	equal(t, "requests", len(model.Requests()), 2)
}

func TestReasoningStateIsSentBack(t *testing.T) {
	thought := llm.Part{Kind: llm.PartReasoning, State: &llm.State{Origin: "x", Data: []byte(`"sig"`)}}
	call := llm.Part{Kind: llm.PartToolCall, Call: &llm.ToolCall{ID: "c", Name: "t", Arguments: []byte("{}")}}
	s, model := start(t, agent.Config{Tools: tools(says("t", ""))},
		llmtest.Reply(&llm.Response{Message: &llm.Message{Parts: []llm.Part{thought, call}}}), llmtest.Text("ok"))
	answer(t, s, "go")
	equal(t, "first part", lastRequest(model).Messages[1].Parts[0], thought)
}

func TestASessionDoesOneThingAtATime(t *testing.T) {
	s, _ := start(t, agent.Config{}, llmtest.Text("ok"))
	_, err := query(t, s, "", agent.Aborted)
	equal(t, "ErrNoTurn", errors.Is(err, agent.ErrNoTurn), true)
	for range s.Stream(t.Context(), "one") {
		_, err := query(t, s, "two", agent.Aborted)
		equal(t, "ErrBusy", errors.Is(err, agent.ErrBusy), true)
	}
}

func TestAThousandSessionsAtOnce(t *testing.T) {
	const sessions = 1000
	var together, all sync.WaitGroup
	together.Add(sessions)
	model := llmtest.New(llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
		if got := results(req.Messages); len(got) > 0 {
			return llmtest.Text(got[1])
		}
		together.Done()
		together.Wait()
		return llmtest.Calls(llmtest.Use("todo_add", fmt.Sprintf(`{"text":%q}`, req.Messages[0].Text())),
			llmtest.Use("todo_list", ""), llmtest.Use("get_current_time", ""), llmtest.Use("get_current_time", ""))
	}).Forever())
	var events atomic.Int32
	a, _ := agent.New(agent.Config{Model: model, Plugins: builtin.All(), OnEvent: func(context.Context, agent.Event) { events.Add(1) }})
	for i := range sessions {
		all.Go(func() {
			var text strings.Builder
			for e, err := range a.Stream(t.Context(), fmt.Sprint("item-", i)) {
				if equal(t, "error", err, nil); e.Type == agent.TextDelta {
					text.WriteString(e.Text)
				}
			}
			equal(t, "list", text.String(), fmt.Sprintf(`[{"id":1,"text":"item-%d","done":false}]`, i))
		})
	}
	all.Wait()
	equal(t, "events", events.Load(), sessions*14)
}
