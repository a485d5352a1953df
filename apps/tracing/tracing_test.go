package tracing_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/llm-kit-go/llm-kit/apps/tracing"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

var ticket = agent.NewTool("ticket", "Fetch a ticket.", func(_ context.Context, in struct{ Key string }) (string, error) {
	if in.Key == "" {
		return "", errors.New("private failure")
	}
	return "private title", nil
})

func ExampleSubscriber() {
	exporter := tracetest.NewInMemoryExporter()
	provider := sdk.NewTracerProvider(sdk.WithSyncer(exporter))
	a, err := agent.New(agent.Config{
		Model:   llmtest.New(llmtest.Call("ticket", `{"Key":"OPS-12"}`), llmtest.Text("A full disk.")),
		Tools:   []agent.Tool{ticket},
		OnEvent: tracing.Subscriber(tracing.Config{Provider: provider, Agent: "helpdesk"}),
	})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := a.Query(context.Background(), "What is OPS-12 about?"); err != nil {
		log.Fatal(err)
	}
	for _, span := range exporter.GetSpans() {
		fmt.Println(span.Name)
	}
	// Output:
	// chat model
	// execute_tool ticket
	// chat model
	// invoke_agent helpdesk
}

// versioned gives its name in each reply, as providers do.
type versioned struct{ llm.Model }

func (m versioned) Stream(ctx context.Context, req llm.Request) iter.Seq2[llm.Event, error] {
	return func(yield func(llm.Event, error) bool) {
		for ev, err := range m.Model.Stream(ctx, req) {
			if ev.Response != nil {
				ev.Response.Model = "model-2"
			}
			if !yield(ev, err) {
				return
			}
		}
	}
}

type rig struct {
	*agent.Agent
	provider *sdk.TracerProvider
	spans    func() tracetest.SpanStubs
}

func newRig(t *testing.T, content bool, tool agent.Tool, steps ...llmtest.Step) rig {
	exporter, recorder := tracetest.NewInMemoryExporter(), tracetest.NewSpanRecorder()
	provider := sdk.NewTracerProvider(sdk.WithSyncer(exporter), sdk.WithSpanProcessor(recorder))
	t.Cleanup(func() {
		if started, ended := len(recorder.Started()), len(recorder.Ended()); started != ended {
			t.Errorf("%d spans started and %d ended", started, ended)
		}
	})
	a, err := agent.New(agent.Config{
		Model: versioned{llmtest.New(steps...)}, Price: &budget.Price{Input: money.Dollar, Output: 2 * money.Dollar}, Tools: []agent.Tool{tool},
		OnEvent: tracing.Subscriber(tracing.Config{Provider: provider, Content: content}),
	})
	if err != nil {
		t.Fatal(err)
	}
	return rig{a, provider, exporter.GetSpans}
}

func attributes(span tracetest.SpanStub) map[string]string {
	all := map[string]string{}
	for _, a := range span.Attributes {
		all[string(a.Key)] = fmt.Sprint(a.Value.AsInterface())
	}
	return all
}

func want(t *testing.T, span tracetest.SpanStub, status codes.Code, pairs ...string) {
	t.Helper()
	if span.Status.Code != status {
		t.Errorf("%s has the status %v, want %v", span.Name, span.Status, status)
	}
	for _, pair := range pairs {
		if key, value, _ := strings.Cut(pair, "="); attributes(span)[key] != value {
			t.Errorf("%s lacks %s: %v", span.Name, pair, attributes(span))
		}
	}
}

func TestTurnIsATreeUnderTheCallersSpan(t *testing.T) {
	r := newRig(t, false, ticket,
		llmtest.Call("ticket", `{"Key":"private key"}`).Usage(llm.Usage{Input: 100, CacheRead: 40, Output: 10}),
		llmtest.Call("ticket", `{"Key":""}`).Usage(llm.Usage{Input: 50, Output: 5}),
		llmtest.Text("private answer").Usage(llm.Usage{Input: 50, Output: 5, Reasoning: 2}))
	ctx, request := r.provider.Tracer("test").Start(t.Context(), "request")
	if _, err := r.Session("s1").Query(ctx, "private prompt"); err != nil {
		t.Fatal(err)
	}
	request.End()

	spans := r.spans()
	if len(spans) != 7 {
		t.Fatalf("got %d spans, want 7", len(spans))
	}
	turn := spans[5]
	want(t, spans[0], codes.Unset, "gen_ai.operation.name=chat", "gen_ai.provider.name=custom", "gen_ai.request.model=model",
		"gen_ai.usage.input_tokens=140", "gen_ai.usage.cache_read.input_tokens=40", "gen_ai.usage.output_tokens=10",
		"gen_ai.response.finish_reasons=["+string(llm.FinishToolCalls)+"]", "gen_ai.conversation.id=s1")
	want(t, spans[1], codes.Unset, "gen_ai.operation.name=execute_tool", "gen_ai.tool.name=ticket", "gen_ai.tool.call.id=call_1_1")
	want(t, spans[2], codes.Unset, "llm_kit.cost.spent_usd=6e-05")
	want(t, spans[3], codes.Error, "error.type=tool_error")
	want(t, turn, codes.Unset, "gen_ai.operation.name=invoke_agent", "gen_ai.provider.name=custom", "llm_kit.stop=answered", "llm_kit.turn=1",
		"gen_ai.usage.input_tokens=240", "gen_ai.usage.output_tokens=20", "gen_ai.usage.reasoning.output_tokens=2")
	if !turn.Parent.Equal(request.SpanContext()) || spans[0].SpanKind != trace.SpanKindClient {
		t.Errorf("the turn's parent is %v, and a request's kind %v", turn.Parent, spans[0].SpanKind)
	}
	for _, span := range spans[:5] {
		if !span.Parent.Equal(turn.SpanContext) || span.StartTime.Before(turn.StartTime) || span.EndTime.After(turn.EndTime) {
			t.Errorf("%s is not within the turn", span.Name)
		}
	}
	for _, span := range spans {
		if all := fmt.Sprint(attributes(span), span.Status, span.Events); strings.Contains(all, "private") {
			t.Errorf("%s holds content: %s", span.Name, all)
		}
	}
}

func TestContentIsOptIn(t *testing.T) {
	r := newRig(t, true, ticket, llmtest.Call("ticket", `{"Key":"A"}`), llmtest.Call("ticket", `{"Key":""}`), llmtest.Text("Done."))
	if _, err := r.Query(t.Context(), "Go."); err != nil {
		t.Fatal(err)
	}
	want(t, r.spans()[1], codes.Unset, `gen_ai.tool.call.arguments={"Key":"A"}`, "gen_ai.tool.call.result=private title")
	if got := r.spans()[3].Status.Description; !strings.Contains(got, "private failure") {
		t.Errorf("the failed tool's status says %q", got)
	}
}

func TestFailedTurn(t *testing.T) {
	r := newRig(t, false, ticket, llmtest.Fail(&llm.Error{Kind: llm.Auth, Message: "bad key"}))
	if _, err := r.Query(t.Context(), "Go."); err == nil {
		t.Fatal("the turn succeeded")
	}
	want(t, r.spans()[0], codes.Error, "error.type="+string(llm.Auth))
	want(t, r.spans()[1], codes.Error, "error.type=failed")
}

func TestWaitingIsNoFailure(t *testing.T) {
	r := newRig(t, false, ticket.NeedsApproval(), llmtest.Call("ticket", `{"Key":"A"}`))
	if _, err := r.Query(t.Context(), "Go."); !errors.Is(err, agent.ErrWaiting) {
		t.Fatal(err)
	}
	turn := r.spans()[1]
	want(t, turn, codes.Unset, "llm_kit.stop=waiting")
	if len(turn.Events) != 1 || turn.Events[0].Name != "tool.approval" {
		t.Errorf("the turn's events are %v", turn.Events)
	}
}

func TestSessionsAtOnceKeepTheirOwnSpans(t *testing.T) {
	twin := llmtest.Use("ticket", `{"Key":"A"}`)
	twin.ID = "same"
	r := newRig(t, false, ticket, llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
		if len(req.Messages) == 1 {
			return llmtest.Calls(twin, twin)
		}
		return llmtest.Text("Done.")
	}).Forever())
	var sessions sync.WaitGroup
	for range 50 {
		sessions.Go(func() {
			if _, err := r.Query(t.Context(), "Go."); err != nil {
				t.Error(err)
			}
		})
	}
	sessions.Wait()

	sizes := map[string]int{}
	for _, span := range r.spans() {
		sizes[span.SpanContext.TraceID().String()+attributes(span)["gen_ai.conversation.id"]]++
	}
	for id, n := range sizes {
		if n != 5 {
			t.Errorf("trace and session %s have %d spans, want 5", id, n)
		}
	}
	if len(sizes) != 50 {
		t.Errorf("got %d traces, want 50", len(sizes))
	}
}

func TestATurnThatMakesNoRequestStillNamesItsProvider(t *testing.T) {
	r := newRig(t, false, ticket)
	if _, err := r.Query(t.Context(), strings.Repeat("too long ", 1<<17)); !errors.Is(err, agent.ErrTooLarge) || len(r.spans()) != 1 {
		t.Fatalf("%d spans, %v", len(r.spans()), err)
	}
	want(t, r.spans()[0], codes.Error, "gen_ai.provider.name=custom", "gen_ai.request.model=model")
}

func TestARequestSaysWhatItAskedForAndWhoAnswered(t *testing.T) {
	r := newRig(t, false, ticket, llmtest.Text("Hello."), llmtest.Text(`{"Key":"A"}`))
	for _, err := range r.Stream(t.Context(), "Go.") {
		if err != nil {
			t.Fatal(err)
		}
	}
	if _, _, err := agent.QueryAs[struct{ Key string }](t.Context(), r.Session(""), "Go."); err != nil {
		t.Fatal(err)
	}
	want(t, r.spans()[0], codes.Unset, "gen_ai.request.stream=true", "gen_ai.output.type=", "gen_ai.response.model=model-2")
	for _, span := range r.spans()[2:] {
		want(t, span, codes.Unset, "gen_ai.request.stream=", "gen_ai.output.type=json")
	}
}
