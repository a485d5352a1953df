package llmtest_test

import (
	"context"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/llm/modeltest"
)

func TestConformance(t *testing.T) {
	modeltest.Run(t, func(_ *testing.T, script func(modeltest.Seen) modeltest.Turn) llm.Model {
		return llmtest.New(llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
			return stepOf(script(seenOf(req)))
		}).Forever())
	})
}

func seenOf(req llm.Request) modeltest.Seen {
	seen := modeltest.Seen{System: req.System, MaxTokens: req.MaxTokens}
	for _, tool := range req.Tools {
		seen.Tools = append(seen.Tools, tool.Name)
	}
	for _, m := range req.Messages {
		if m.Role == llm.RoleUser {
			seen.Prompt = m.Text()
		}
		for _, p := range m.Parts {
			if p.Result != nil {
				seen.Results = append(seen.Results, p.Result.Content)
			}
		}
	}
	return seen
}

func stepOf(turn modeltest.Turn) llmtest.Step {
	switch {
	case turn.Fail != "":
		return llmtest.Fail(&llm.Error{Kind: turn.Fail, Message: "turned away", Unbilled: true})
	case turn.Break:
		return llmtest.Fail(&llm.Error{Kind: llm.Truncated, Message: "broke off"}).After(turn.Text)
	case turn.Stall:
		return llmtest.Hang().After(turn.Text)
	case turn.Calls != nil:
		return llmtest.Calls(turn.Calls...)
	}
	parts := []llm.Part{{Kind: llm.PartReasoning, Text: turn.Reasoning}, {Kind: llm.PartText, Text: turn.Text}}
	return llmtest.Reply(&llm.Response{Message: &llm.Message{Parts: parts}, Finish: turn.Finish, Usage: turn.Usage})
}
