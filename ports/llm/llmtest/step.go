package llmtest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Step is what a [Model] does with one request. Its methods return a changed copy.
type Step struct {
	act     func(*turn)
	after   string
	usage   *llm.Usage
	forever bool
}

// Text answers with text.
func Text(text string) Step { return Reply(&llm.Response{Message: llm.AssistantText(text)}) }

// Reply answers with a copy of r. If r has no Finish, it gets the one that suits its message.
func Reply(r *llm.Response) Step {
	return Step{act: func(t *turn) { t.reply(*r) }}
}

// Call asks for one tool to be run, with arguments in JSON. Its id is
// call_N_1 in answer to the Nth request. Arguments that are not a JSON object
// arrive as [llm.ToolCall.Broken], as they would from a provider.
func Call(name, arguments string) Step { return Calls(Use(name, arguments)) }

// Calls asks for several tools at once. Those without an id get call_N_1,
// call_N_2 and so on.
func Calls(calls ...llm.ToolCall) Step {
	return Step{act: func(t *turn) {
		message := &llm.Message{}
		for i, call := range calls {
			call.ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", t.number, i+1))
			message.Parts = append(message.Parts, llm.Part{Kind: llm.PartToolCall, Call: &call})
		}
		t.reply(llm.Response{Message: message})
	}}
}

// Use returns one of the tool calls for [Calls].
func Use(name, arguments string) llm.ToolCall {
	object := cmp.Or(strings.TrimSpace(arguments), "{}")
	if object[0] != '{' || !json.Valid([]byte(object)) {
		return llm.ToolCall{Name: name, Arguments: json.RawMessage("{}"), Broken: arguments}
	}
	return llm.ToolCall{Name: name, Arguments: json.RawMessage(object)}
}

// Fail fails with a copy of e.
func Fail(e *llm.Error) Step {
	return Step{act: func(t *turn) { t.fail(*e) }}
}

// Hang waits for the context to end, and then fails as [llm.Cancelled].
func Hang() Step {
	return Step{act: func(t *turn) {
		<-t.ctx.Done()
		t.fail(*cancelled(t.ctx))
	}}
}

// Func plays the step that choose returns. Parallel requests call it
// concurrently, so it may sleep or block.
func Func(choose func(ctx context.Context, req llm.Request) Step) Step {
	return Step{act: func(t *turn) { choose(t.ctx, t.req).play(t) }}
}

// Usage makes the step report u. Without it a step reports no usage.
func (s Step) Usage(u llm.Usage) Step {
	s.usage = &u
	return s
}

// After streams text before the step. With [Fail] or [Hang], that is a reply
// which breaks off or stalls.
func (s Step) After(text string) Step {
	s.after = text
	return s
}

// Forever makes the step answer every request from its own on.
func (s Step) Forever() Step {
	s.forever = true
	return s
}

func (s Step) play(t *turn) {
	t.usage = cmp.Or(s.usage, t.usage)
	t.said += s.after
	if s.after == "" || t.stream(llm.Part{Kind: llm.PartText, Text: s.after}) {
		s.act(t)
	}
}
