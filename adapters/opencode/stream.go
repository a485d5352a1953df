package opencode

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// event is the union of the events that we read. None of them closes the run.
type event struct {
	Type string `json:"type"`
	Part struct {
		Text   string      `json:"text"`
		Reason string      `json:"reason"`
		Cost   json.Number `json:"cost"`
		Tokens struct {
			Input     int64 `json:"input"`
			Output    int64 `json:"output"` // Reasoning excluded.
			Reasoning int64 `json:"reasoning"`
			Cache     struct {
				Read  int64 `json:"read"`
				Write int64 `json:"write"`
			} `json:"cache"`
		} `json:"tokens"`
	} `json:"part"`
	Error problem `json:"error"`
}

type problem struct {
	Name string `json:"name"`
	Data struct {
		Message string            `json:"message"`
		Status  int               `json:"statusCode"`
		Headers map[string]string `json:"responseHeaders"`
		Body    string            `json:"responseBody"`
	} `json:"data"`
}

func read(t *codingcli.Transcript, e *event) {
	switch e.Type {
	case "step_start":
		t.Text, t.Ended, t.Failure, t.MayHaveSpent = "", false, nil, true
	case "text":
		t.Text += e.Part.Text
	case "step_finish":
		u := e.Part.Tokens
		t.AddUsage(llm.Usage{
			Input: u.Input, CacheRead: u.Cache.Read, CacheWrite: u.Cache.Write,
			Output: u.Output + u.Reasoning, Reasoning: u.Reasoning, Cost: codingcli.Cost(e.Part.Cost),
		})
		finishStep(t, e.Part.Reason)
	case "error":
		t.Failure = e.Error.failure()
		t.Failure.Final = true // OpenCode's own retries cannot be turned off, so ours would multiply them.
	}
}

func finishStep(t *codingcli.Transcript, reason string) {
	t.RawFinish, t.Ended = reason, true
	switch reason {
	case "stop":
	case "tool-calls":
		t.Text = "" // It was commentary. A refused tool call can end the run here, with exit 0.
	case "length":
		t.Failure = codingcli.Failure(llm.CutOff, "the output cap ended the answer")
	case "content-filter":
		t.Failure = codingcli.Failure(llm.Refused, "the provider's content filter ended the answer")
	default:
		t.Ended = false // The provider's stream stopped without saying why.
	}
}

var symptoms = []codingcli.Symptom{
	{Phrase: "providerautherror", Kind: llm.Auth},
	{Phrase: "contextoverflowerror", Kind: llm.ContextLength},
	{Phrase: "contentfiltererror", Kind: llm.Refused},
	{Phrase: "messageoutputlengtherror", Kind: llm.CutOff},
	{Phrase: "timed out", Kind: llm.Timeout},
	{Phrase: "unable to connect", Kind: llm.Unreachable},
	{Phrase: "cannot connect", Kind: llm.Unreachable},
	{Phrase: "connection reset", Kind: llm.Truncated},
	{Phrase: "closed unexpectedly", Kind: llm.Truncated},
}

func (p problem) failure() *llm.Error {
	if p.Data.Status >= 400 {
		header := http.Header{}
		for name, value := range p.Data.Headers {
			header.Set(name, value)
		}
		return codingcli.Rejection(p.Data.Status, header, cmp.Or(p.Data.Body, p.Data.Message))
	}
	message := p.Name + ": " + p.Data.Message
	return cmp.Or(codingcli.Diagnose(message, symptoms), codingcli.Failure(llm.Server, message))
}
