package cursor

import (
	"cmp"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// event is the union of the stream-json events that we read.
type event struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	Model   string `json:"model"`
	Message struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
	} `json:"message"`
	IsError bool `json:"is_error"`
	// Result joins all that the model said, commentary included.
	Result string `json:"result"`
	// Usage is not documented, but its users report it.
	Usage *struct {
		Input      int64 `json:"inputTokens"`
		CacheRead  int64 `json:"cacheReadTokens"`
		CacheWrite int64 `json:"cacheWriteTokens"`
		Output     int64 `json:"outputTokens"`
	} `json:"usage"`
}

func read(t *codingcli.Transcript, e *event) {
	switch e.Type {
	case "system":
		t.Model = cmp.Or(e.Model, t.Model)
	case "assistant":
		t.Text, t.MayHaveSpent = "", true
		for _, block := range e.Message.Content {
			t.Text += block.Text
		}
	case "tool_call":
		t.Text, t.MayHaveSpent = "", true
	case "result":
		t.Ended = true
		if u := e.Usage; u != nil {
			t.AddUsage(llm.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output})
		}
		if e.IsError || e.Subtype != "success" {
			// Result may hold the model's words, so it is not searched for symptoms.
			t.Failure = codingcli.Failure(llm.Server, cmp.Or(e.Result, e.Subtype))
		}
	}
}

var symptoms = []codingcli.Symptom{
	{Phrase: "authentication required", Kind: llm.Auth},
	{Phrase: "not logged in", Kind: llm.Auth},
	{Phrase: "api key", Kind: llm.Auth},
	{Phrase: "usage limit", Kind: llm.Quota},
	{Phrase: "rate limit", Kind: llm.RateLimited},
	{Phrase: "cannot use this model", Kind: llm.BadRequest},
}

// diagnose reads standard error, which is where Cursor reports a failure.
func diagnose(stderr string) *llm.Error { return codingcli.Diagnose(stderr, symptoms) }
