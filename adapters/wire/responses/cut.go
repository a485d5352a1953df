package responses

import (
	"iter"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// ShowCuts corrects, by its count of tokens, a reply that a provider calls completed
// though the cap cut it. llama.cpp and Ollama do that in this dialect.
func ShowCuts(p llm.Provider, maxTokens int, stream iter.Seq2[llm.Event, error]) iter.Seq2[llm.Event, error] {
	if !p.SelfHosted || p.Dialect != llm.DialectResponses || maxTokens == 0 {
		return stream
	}
	return func(yield func(llm.Event, error) bool) {
		for ev, err := range stream {
			if r := ev.Response; r != nil && r.Finish == llm.FinishStop && r.Usage != nil && r.Usage.Output >= int64(maxTokens) {
				r.Finish = llm.FinishLength
			}
			if !yield(ev, err) {
				return
			}
		}
	}
}
