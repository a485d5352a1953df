package agent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
)

type lookup struct {
	Key string `json:"key" jsonschema:"ticket key, such as OPS-12"`
}

var ticket = agent.NewTool("ticket", "Fetch a ticket's title.",
	func(_ context.Context, in lookup) (string, error) { return in.Key + ": Disk full", nil })

func Example() {
	model := llmtest.New(llmtest.Call("ticket", `{"key":"OPS-12"}`), llmtest.Text("OPS-12 is about a full disk."))
	a, err := agent.New(agent.Config{Model: model, Tools: []agent.Tool{ticket}})
	if err != nil {
		log.Fatal(err)
	}
	res, err := a.Query(context.Background(), "What is OPS-12 about?")
	fmt.Println(res.Text, err)
	// Output: OPS-12 is about a full disk. <nil>
}

func ExampleAgent_Stream() {
	model := llmtest.New(llmtest.Call("ticket", `{"key":"OPS-12"}`), llmtest.Text("A full disk."))
	a, _ := agent.New(agent.Config{Model: model, Tools: []agent.Tool{ticket}})
	for e, err := range a.Stream(context.Background(), "What is OPS-12 about?") {
		switch {
		case err != nil:
			log.Fatal(err)
		case e.Type == agent.ToolCall:
			fmt.Println(e.Tool, e.Text)
		case e.Type == agent.TextDelta:
			fmt.Print(e.Text)
		}
	}
	// Output:
	// ticket {"key":"OPS-12"}
	// A full disk.
}

func ExampleQueryAs() {
	type triage struct {
		Team   string `json:"team"`
		Urgent bool   `json:"urgent"`
	}
	a, _ := agent.New(agent.Config{Model: llmtest.New(llmtest.Text(`{"team":"storage","urgent":true}`))})
	answer, _, err := agent.QueryAs[triage](context.Background(), a.Session(""), "Triage: the disk is full.")
	fmt.Printf("%+v %v\n", answer, err)
	// Output: {Team:storage Urgent:true} <nil>
}

func ExampleSession_Approve() {
	ctx := context.Background()
	model := llmtest.New(llmtest.Call("ticket", `{"key":"HR-1"}`), llmtest.Text("Done."))
	a, _ := agent.New(agent.Config{Model: model, Tools: []agent.Tool{ticket.NeedsApproval()}})
	s := a.Session("")

	res, _ := s.Query(ctx, "Read HR-1.")
	for _, call := range res.Approvals {
		fmt.Println(res.Stop, call.Tool, string(call.Arguments))
		if err := s.Approve(ctx, call.ID); err != nil {
			log.Fatal(err)
		}
	}
	res, _ = s.Resume(ctx)
	fmt.Println(res.Stop, res.Text)
	// Output:
	// waiting ticket {"key":"HR-1"}
	// answered Done.
}

func ExampleNewStateTool() {
	count := agent.NewStateTool("count", "Count one more.", func(_ context.Context, n *int, _ struct{}) (int, error) {
		*n++
		return *n, nil
	})
	model := llmtest.New(llmtest.Call("count", ""), llmtest.Call("count", ""), llmtest.Text("Two."))
	a, _ := agent.New(agent.Config{Model: model, Tools: []agent.Tool{count}})
	for e := range a.Stream(context.Background(), "Count twice.") {
		if e.Type == agent.ToolResult {
			fmt.Println(e.Text)
		}
	}
	// Output:
	// 1
	// 2
}
