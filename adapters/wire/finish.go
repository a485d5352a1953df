package wire

import (
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Meaning translates a finish reason from any dialect, since routers pass on
// their upstream's. It returns "" for a failure, and unknown for a new word that
// tells of no trouble.
func Meaning(word Text, unknown llm.Finish) llm.Finish {
	lower := strings.ToLower(string(word))
	switch lower {
	case "stop", "end_turn", "stop_sequence", "completed", "tool_calls", "tool_use":
		return llm.FinishStop
	case "length", "max_tokens", "max_output_tokens", "max_messages", "model_length",
		"model_context_window_exceeded", "incomplete", "pause_turn", "continuation":
		return llm.FinishLength
	case "refusal", "content_filter", "sensitive", "safety", "recitation", "language", "blocklist", "prohibited_content",
		"spii", "image_safety", "image_prohibited_content", "image_recitation", "escalation", "model_armor", "pup_limited_disabled":
		return llm.FinishRefusal
	case "error", "failed", "abort", "aborted", "cancelled", "other", "network_error", "insufficient_system_resource",
		"malformed_function_call", "malformed_response", "unexpected_tool_call", "too_many_tool_calls", "missing_thought_signature":
		return ""
	}
	// Servers coin words of their own, and a broken answer must not pass under one.
	switch {
	case says(lower, "filter", "safety", "guardrail", "moderat", "block", "refus", "toxic", "policy"):
		return llm.FinishRefusal
	case says(lower, "error", "fail", "abort", "cancel", "interrupt", "timeout", "timed_out", "malformed", "rate_limit"):
		return ""
	case says(lower, "length", "limit", "max", "exceed", "truncat", "incomplete", "repetit"):
		return llm.FinishLength
	}
	return unknown
}
