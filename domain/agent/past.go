package agent

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// ReadTranscript returns the conversation of a stored session. It needs no agent,
// and so starts none of an agent's servers.
func ReadTranscript(ctx context.Context, s store.Reader, id string) ([]*llm.Message, error) {
	run, err := s.Run(ctx, id)
	if err == nil && run.Kind != RunKind {
		err = fmt.Errorf("it is a run of kind %s: %w", run.Kind, store.ErrNoRun)
	}
	if err != nil {
		return nil, fmt.Errorf("session %s: %w", id, err)
	}
	past, err := durable.ReadPast(ctx, s, id, sessionUnit)
	if err != nil {
		return nil, err
	}
	h, err := restore(&past)
	if err != nil {
		return nil, err
	}
	return h.snapshot(), nil
}

// ResultOf returns what a journal holds for the tool call at index i of an
// attempt's reply, or nil if the call has no result.
func ResultOf(past *durable.Past, a *durable.Attempt, i int) (*llm.ToolResult, error) {
	var out output
	if found, err := past.Result(a.Key+"."+strconv.Itoa(i+1), &out); !found || err != nil {
		return nil, err
	}
	call := a.Response.Message.Calls()[i]
	return &llm.ToolResult{CallID: call.ID, Name: call.Name, Content: out.Text, IsError: out.Failed}, nil
}

// PromptOf returns the prompt that opened a stored session's turn, if the attempt is
// the turn's first, and otherwise "".
func PromptOf(past *durable.Past, a *durable.Attempt) (string, error) {
	number, first := strings.CutSuffix(a.Key, ".1")
	if !first || past.Attempts(a.Key)[0].No != a.No {
		return "", nil
	}
	var start opening
	if found, err := past.Result(number, &start); !found {
		return "", err
	}
	return start.Prompt.Text(), nil
}
