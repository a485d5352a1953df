package chat

import (
	"cmp"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
)

type usage struct {
	Prompt        wire.Count `json:"prompt_tokens"`
	Completion    wire.Count `json:"completion_tokens"`
	Total         wire.Count `json:"total_tokens"`
	PromptDetails struct {
		Cached  wire.Count `json:"cached_tokens"`
		Written wire.Count `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning wire.Count `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`

	CacheHit wire.Count `json:"prompt_cache_hit_tokens"`     // DeepSeek
	Cached   wire.Count `json:"cached_tokens"`               // Kimi
	Written  wire.Count `json:"cache_creation_input_tokens"` // Gateways to Anthropic
	wire.Bill
}

// counts takes the cache count that llama.cpp gives outside the usage.
func (u *usage) counts(cached wire.Count) wire.Counts {
	return wire.Counts{
		Prompt:     u.Prompt,
		CacheRead:  wire.Count{N: cmp.Or(u.PromptDetails.Cached.N, u.CacheHit.N, u.Cached.N, cached.N)},
		CacheWrite: wire.Count{N: cmp.Or(u.PromptDetails.Written.N, u.Written.N)},
		Output:     u.Completion, Reasoning: u.CompletionDetails.Reasoning, Total: u.Total,
		Cost: u.USD(),
	}
}
