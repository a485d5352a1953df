// Package modeltest is the conformance suite of [llm.Model].
package modeltest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Turn is what the backend behind a model does with one request.
type Turn struct {
	Reasoning, Text string
	// Calls have only a name and arguments.
	Calls []llm.ToolCall
	// Finish is zero for a normal end.
	Finish llm.Finish
	// Usage is nil for a backend that reports none.
	Usage *llm.Usage

	// Fail turns the request away as [llm.Auth], [llm.RateLimited], [llm.BadRequest] or [llm.Server].
	Fail llm.ErrorKind
	// Break and Stall send the start of Text. Then one breaks off, and the other
	// waits for the caller to leave.
	Break, Stall bool
}

// Seen is what a backend understood of a request.
type Seen struct {
	// Prompt is the text of the last user message.
	System, Prompt string
	// Tools are names, and Results the contents of tool results.
	Tools, Results []string
	MaxTokens      int
}

// Open returns a model whose backend calls script for each request, perhaps concurrently.
type Open func(t *testing.T, script func(Seen) Turn) llm.Model

// Run checks the contract of [llm.Model].
func Run(t *testing.T, open Open) {
	for name, test := range map[string]func(*testing.T, Open, llm.Request){
		"answer": testAnswer, "endings": testEndings, "tool loop": testToolLoop,
		"failures": testFailures, "broken reply": testBreak, "concurrent": testConcurrent,
	} {
		t.Run(name, func(t *testing.T) { test(t, open, question(false)) })
		t.Run(name+" in one piece", func(t *testing.T) { test(t, open, question(true)) })
	}
	t.Run("cancel", func(t *testing.T) { testCancel(t, open, question(false)) })
}

func question(noStream bool) llm.Request {
	return llm.Request{System: "Be brief.", Messages: []*llm.Message{llm.UserText("Hi <there> \"é\"\n")}, MaxTokens: 100, NoStream: noStream}
}

// backend plays turns in order and then repeats the last.
type backend struct {
	llm.Model
	mu   sync.Mutex
	seen []Seen
}

func play(t *testing.T, open Open, turns ...Turn) *backend {
	b := &backend{}
	b.Model = open(t, func(s Seen) Turn {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.seen = append(b.seen, s)
		return turns[min(len(b.seen), len(turns))-1]
	})
	return b
}

func (b *backend) requests() []Seen {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.seen
}

type result struct {
	text, reasoning string
	resp            *llm.Response
	err             *llm.Error
}

// call runs a stream to its end, and checks the shape of each event.
func call(ctx context.Context, t *testing.T, m llm.Model, req llm.Request) (r result) {
	t.Helper()
	for ev, err := range m.Stream(ctx, req) {
		set := 0
		for _, is := range []bool{ev.Text != "", ev.Reasoning != "", ev.Response != nil, err != nil} {
			if is {
				set++
			}
		}
		if set != 1 || r.resp != nil || r.err != nil || err != nil && !errors.As(err, &r.err) {
			t.Fatalf("the event %+v with the error %v breaks the contract", ev, err)
		}
		r.text, r.reasoning, r.resp = r.text+ev.Text, r.reasoning+ev.Reasoning, ev.Response
	}
	return r
}

func answer(t *testing.T, m llm.Model, req llm.Request) result {
	t.Helper()
	r := call(t.Context(), t, m, req)
	if r.resp == nil || r.resp.Message == nil || r.resp.Message.Role != llm.RoleAssistant {
		t.Fatalf("got %+v and the error %v, want the assistant's message", r.resp, r.err)
	}
	return r
}

func failure(ctx context.Context, t *testing.T, m llm.Model, req llm.Request, want llm.ErrorKind) result {
	t.Helper()
	r := call(ctx, t, m, req)
	if r.err == nil || r.err.Kind != want || r.err.Message == "" {
		t.Fatalf("error = %v, want %s", r.err, want)
	}
	return r
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func testAnswer(t *testing.T, open Open, req llm.Request) {
	turn := Turn{
		Reasoning: "A greeting.", Text: "Hello, 世界\n\ndata: [DONE]\n\n",
		Usage: &llm.Usage{Input: 20, CacheRead: 80, Output: 9},
	}
	b := play(t, open, turn)
	r := answer(t, b, req)
	want := []string{turn.Reasoning, turn.Text}
	equal(t, "the message", []string{r.resp.Message.Reasoning(), r.resp.Message.Text()}, want)
	if req.NoStream {
		want = []string{"", ""}
	}
	equal(t, "the deltas", []string{r.reasoning, r.text}, want)
	equal(t, "the finish", r.resp.Finish, llm.FinishStop)
	equal(t, "the usage", r.resp.Usage, turn.Usage)
	equal(t, "the requests", b.requests(), []Seen{{System: req.System, Prompt: req.Messages[0].Text(), MaxTokens: 100}})
}

func testEndings(t *testing.T, open Open, req llm.Request) {
	for _, turn := range []Turn{{Text: "Once upon", Finish: llm.FinishLength}, {Finish: llm.FinishRefusal}, {}} {
		resp := answer(t, play(t, open, turn), req).resp
		if turn.Finish == "" {
			turn.Finish = llm.FinishStop
		}
		equal(t, "the ending", Turn{Text: resp.Message.Text(), Finish: resp.Finish, Usage: resp.Usage}, turn)
	}
}

func testToolLoop(t *testing.T, open Open, req llm.Request) {
	calls := []llm.ToolCall{{Name: "read", Arguments: json.RawMessage(`{"path":"a.txt"}`)}, {Name: "now", Arguments: json.RawMessage(`{}`)}}
	b := play(t, open, Turn{Reasoning: "I need both.", Calls: calls}, Turn{Calls: calls}, Turn{Text: "Done."})
	req.Tools = []*llm.Tool{{Name: "read", Parameters: json.RawMessage(`{"type":"object"}`)}, {Name: "now"}}
	ids := map[string]bool{"": true}
	for range 2 {
		resp := answer(t, b, req).resp
		equal(t, "the finish", resp.Finish, llm.FinishToolCalls)
		var got []llm.ToolCall
		results := &llm.Message{Role: llm.RoleTool}
		for _, c := range resp.Message.Calls() {
			equal(t, "whether the id "+c.ID+" is taken", ids[c.ID], false)
			ids[c.ID] = true
			got = append(got, llm.ToolCall{Name: c.Name, Arguments: c.Arguments, Broken: c.Broken})
			results.Parts = append(results.Parts, llm.Part{
				Kind: llm.PartToolResult, Result: &llm.ToolResult{CallID: c.ID, Name: c.Name, Content: "ran " + c.Name},
			})
		}
		equal(t, "the calls", got, calls)
		req.Messages = append(req.Messages, resp.Message, results)
	}
	equal(t, "the answer", answer(t, b, req).resp.Message.Text(), "Done.")
	last := b.requests()[2]
	equal(t, "the tools", last.Tools, []string{"read", "now"})
	equal(t, "the results", last.Results, []string{"ran read", "ran now", "ran read", "ran now"})
}

func testFailures(t *testing.T, open Open, req llm.Request) {
	for _, kind := range []llm.ErrorKind{llm.Auth, llm.RateLimited, llm.BadRequest, llm.Server} {
		b := play(t, open, Turn{Fail: kind}, Turn{Text: "A retry would get this."})
		r := failure(t.Context(), t, b, req, kind)
		equal(t, "unbilled", r.err.Unbilled, true)
		equal(t, "the number of requests", len(b.requests()), 1)
	}
}

func testBreak(t *testing.T, open Open, req llm.Request) {
	b := play(t, open, Turn{Text: "The answer is", Break: true})
	r := failure(t.Context(), t, b, req, llm.Truncated)
	equal(t, "unbilled", r.err.Unbilled, false)
	equal(t, "the number of requests", len(b.requests()), 1)
	if !req.NoStream && (r.text == "" || r.err.Response == nil || r.err.Response.Message.Text() != r.text) {
		t.Errorf("the error holds %+v, want the text that came: %q", r.err.Response, r.text)
	}
}

func testConcurrent(t *testing.T, open Open, req llm.Request) {
	m := open(t, func(s Seen) Turn { return Turn{Text: s.System + s.Prompt} })
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			own := req // All share the first message.
			own.System = fmt.Sprint("System ", i)
			own.Messages = []*llm.Message{req.Messages[0], llm.AssistantText("Yes?"), llm.UserText(fmt.Sprint("Prompt ", i))}
			resp, err := llm.Drain(m.Stream(t.Context(), own))
			if want := own.System + own.Messages[2].Text(); err != nil || resp.Message.Text() != want {
				t.Errorf("Drain() = %+v, %v, want %q", resp, err, want)
			}
		})
	}
	wg.Wait()
}

func testCancel(t *testing.T, open Open, req llm.Request) {
	b := play(t, open, Turn{Text: "The answer is", Stall: true})
	for range b.Stream(t.Context(), req) {
		break // The stream must return, and yield nothing more.
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range b.Stream(ctx, req) {
		cancel()
	}
	if e, ok := errors.AsType[*llm.Error](last); !ok || e.Kind != llm.Cancelled || e.Unbilled || !errors.Is(last, context.Canceled) {
		t.Errorf("a cancel in mid-reply gave %#v", last)
	}

	equal(t, "unbilled if cancelled beforehand", failure(ctx, t, b, req, llm.Cancelled).err.Unbilled, true)
	equal(t, "the number of requests", len(b.requests()), 2)
}
