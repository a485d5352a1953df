package wire

import (
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Meaning translates a finish reason from any dialect, since routers pass on
// their upstream's. It returns "" for a failure, and for a word that it does not know.
func Meaning(word Text) llm.Finish {
	meaning, _ := meaningOf(word)
	return meaning
}

func meaningOf(word Text) (meaning llm.Finish, known bool) {
	lower := strings.ToLower(string(word))
	switch lower {
	case "stop", "end_turn", "stop_sequence", "completed", "tool_calls", "tool_use", "function_call",
		"eos", "eos_token", "end", "end_of_turn", "complete", "tool_call":
		return llm.FinishStop, true
	case "length", "max_tokens", "max_output_tokens", "max_messages", "model_length",
		"model_context_window_exceeded", "incomplete", "pause_turn", "continuation", "compaction":
		return llm.FinishLength, true
	case "refusal", "content_filter", "sensitive", "safety", "recitation", "language", "blocklist", "prohibited_content",
		"spii", "image_safety", "image_prohibited_content", "image_recitation", "escalation", "model_armor", "pup_limited_disabled":
		return llm.FinishRefusal, true
	case "error", "failed", "abort", "aborted", "cancelled", "other", "network_error", "insufficient_system_resource",
		"malformed_function_call", "malformed_response", "unexpected_tool_call", "too_many_tool_calls", "missing_thought_signature":
		return "", true
	}
	// Servers coin words of their own. Wording can tell of trouble, but never of success.
	switch {
	case says(lower, "filter", "safety", "guardrail", "moderat", "block", "refus", "toxic", "policy"):
		return llm.FinishRefusal, true
	case says(lower, "error", "fail", "abort", "cancel", "interrupt", "timeout", "timed_out", "malformed", "rate_limit"):
		return "", true
	case says(lower, "length", "limit", "max", "exceed", "truncat", "incomplete", "repetit"):
		return llm.FinishLength, true
	}
	return "", false
}

// UnknownFinish is the failure of a reply whose finish reason has no known meaning.
// It is not the server's, since another try would be paid for and end alike.
func UnknownFinish(word Text) *llm.Error {
	return Errorf(llm.Malformed, "the reply ended with the unknown reason %.80q, so it may not be whole: see the provider's manual for that word", word)
}
