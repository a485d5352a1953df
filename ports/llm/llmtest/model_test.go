package llmtest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
)

func ask(text string) llm.Request { return llm.Request{Messages: []*llm.Message{llm.UserText(text)}} }

func Example() {
	ctx := context.Background()
	model := llmtest.New(
		llmtest.Call("weather", `{"city":"Oslo"}`),
		llmtest.Text("It rains.").Usage(llm.Usage{Input: 12, Output: 3}),
	)
	first, _ := llm.Drain(model.Stream(ctx, ask("Weather in Oslo?")))
	second, _ := llm.Drain(model.Stream(ctx, ask("And so?")))
	_, err := llm.Drain(model.Stream(ctx, ask("More?")))

	fmt.Println(first.Finish, first.Message.Calls()[0].Name)
	fmt.Println(second.Message.Text(), second.Usage.Total())
	fmt.Println(model.Requests()[1].Messages[0].Text())
	fmt.Println(err)
	// Output:
	// tool_calls weather
	// It rains. 15
	// And so?
	// bad_request: llmtest: the script has no step for request 3: add one, or end it with Forever
}

func ExampleStep_After() {
	model := llmtest.New(llmtest.Fail(&llm.Error{Kind: llm.Truncated, Message: "cut"}).After("The ans"))
	for ev, err := range model.Stream(context.Background(), ask("Well?")) {
		fmt.Printf("%q %v\n", ev.Text, err)
	}
	// Output:
	// "The " <nil>
	// "ans" <nil>
	// "" truncated: cut
}

func ExampleFunc() {
	shout := llmtest.New(llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
		return llmtest.Text(strings.ToUpper(req.Messages[0].Text()))
	}).Forever())
	for _, prompt := range []string{"one", "two"} {
		r, _ := llm.Drain(shout.Stream(context.Background(), ask(prompt)))
		fmt.Println(r.Message.Text())
	}
	// Output:
	// ONE
	// TWO
}

func TestHangEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		model := llmtest.New(llmtest.Hang().After("Hel").Usage(llm.Usage{Input: 5}))
		_, err := llm.Drain(model.Stream(ctx, ask("hi")))
		e, ok := errors.AsType[*llm.Error](err)
		if !ok || e.Kind != llm.Cancelled || e.Unbilled || !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %#v, want a cancelled call that may be billed", err)
		}
		if e.Response.Message.Text() != "Hel" || e.Response.Usage.Input != 5 {
			t.Errorf("partial reply = %+v", e.Response)
		}
		_, err = llm.Drain(model.Stream(ctx, ask("late")))
		if e, ok := errors.AsType[*llm.Error](err); !ok || !e.Unbilled || len(model.Requests()) != 1 {
			t.Errorf("a call after the deadline gave %v, want it unsent", err)
		}
	})
}

func TestParallelCallsGetTheirOwnIDs(t *testing.T) {
	model := llmtest.New(llmtest.Calls(llmtest.Use("ls", ""), llmtest.Use("cat", `{"path":"a.t`)).Forever())
	var ids sync.Map
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			r, _ := llm.Drain(model.Stream(t.Context(), ask("go")))
			for _, call := range r.Message.Calls() {
				_, repeated := ids.LoadOrStore(call.ID, nil)
				if repeated || string(call.Arguments) != "{}" || (call.Broken != "") != (call.Name == "cat") {
					t.Errorf("call %+v, repeated id: %v", call, repeated)
				}
			}
		})
	}
	if wg.Wait(); len(model.Requests()) != 20 {
		t.Errorf("recorded %d requests, want 20", len(model.Requests()))
	}
}

func TestDeltas(t *testing.T) {
	model := llmtest.New(llmtest.Reply(&llm.Response{Finish: llm.FinishLength, Message: &llm.Message{Parts: []llm.Part{
		{Kind: llm.PartReasoning, Text: "hm"}, {Kind: llm.PartText, Text: "b c"},
	}}}).After("a ").Forever())
	for noStream, want := range map[bool]string{false: "a /,/hm,b /,c/,a b c length", true: "a b c length"} {
		var got []string
		for ev := range model.Stream(t.Context(), llm.Request{NoStream: noStream}) {
			if r := ev.Response; r != nil {
				got = append(got, r.Message.Text()+" "+string(r.Finish))
			} else {
				got = append(got, ev.Text+"/"+ev.Reasoning)
			}
		}
		if strings.Join(got, ",") != want {
			t.Errorf("NoStream %v: got %q, want %q", noStream, got, want)
		}
	}
}
