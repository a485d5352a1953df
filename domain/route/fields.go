package route

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// ModelFields are those with which a request has a router serve it from another model.
var ModelFields = []string{"models", "preset", "fallbacks", "context_window_fallbacks", "content_policy_fallbacks"}

// unboundedExtra says why a field that we would send unread has no worst case, or returns "".
func (t *target) unboundedExtra(name string, value []byte) string {
	if t.free(name, value) {
		return ""
	}
	return fmt.Sprintf("the field %.80q could add to the bill: leave it out, or if it cannot, list it under free_fields in the registry entry",
		strings.Clone(name)) // The copy lets a caller keep the name on its stack.
}

// free reports whether a field is known to leave a call at one capped answer and
// the usual price. Services keep adding fields that do not, so the unknown is not free.
func (t *target) free(name string, value []byte) bool {
	switch string(value) {
	case "null", "false", "[]", `""`: // But {} switches a feature on with its defaults.
		return true
	}
	return freeAtAnyValue(name) || freeAt(name, value) || name == "provider" && t.Kind == kindOpenRouter || slices.Contains(t.FreeFields, name)
}

func freeAtAnyValue(name string) bool {
	switch name {
	// The prompt, whose size is counted.
	case "model", "messages", "input", "system", "instructions", "functions", "chat_template_kwargs",
		"add_generation_prompt", "continue_final_message", "truncation":
	// How tokens are chosen.
	case "temperature", "top_p", "top_k", "top_a", "min_p", "typical_p", "seed", "random_seed", "do_sample", "logit_bias",
		"frequency_penalty", "presence_penalty", "repetition_penalty", "repeat_penalty", "stop", "stop_sequences", "stop_token_ids",
		"min_tokens", "ignore_eos", "topP", "topK", "stopSequences", "presencePenalty", "frequencyPenalty", "safetySettings":
	// What is written within the output cap.
	case "reasoning_effort", "reasoning_format", "include_reasoning", "thinking", "thinkingConfig", "thinking_token_budget", "verbosity",
		"response_format", "text", "output_config", "output_format", "structured_outputs", "grammar",
		"responseMimeType", "responseSchema", "responseJsonSchema", "tool_choice", "toolConfig", "function_call", "parallel_tool_calls",
		"max_tool_calls":
	// How the reply comes.
	case "stream", "stream_options", "tool_stream", "include", "usage", "logprobs", "top_logprobs", "responseLogprobs", "diagnostics",
		"encoding_format", "dimensions", "input_type", "output_dimension", "skip_special_tokens":
	// Labels.
	case "user", "user_id", "metadata", "client_metadata", "safety_identifier", "session_id", "request_id", "trace", "store",
		"prompt_cache_key", "prompt_cache_retention", "cache_salt", "cache_prompt", "keep_alive":
	default:
		return false
	}
	return true
}

func freeAt(name string, value []byte) bool {
	oneOf := func(values ...string) bool { return slices.Contains(values, string(value)) }
	switch name {
	case "n", "best_of", "candidateCount":
		return oneOf("1")
	case "service_tier":
		return oneOf(`"auto"`, `"default"`, `"standard_only"`, `"flex"`)
	case "speed", "mode": // The pro mode of reasoning makes several passes.
		return oneOf(`"standard"`)
	case "inference_geo":
		return oneOf(`"global"`)
	case "modalities":
		return oneOf(`["text"]`)
	case "cache_control", "prompt_cache_options": // A longer life costs more than the price of a cache write.
		return allFree(value, func(name string, value []byte) bool {
			return name == "type" || name == "mode" || name == "ttl" && (string(value) == `"5m"` || string(value) == `"30m"`)
		})
	case "reasoning":
		return allFree(value, func(name string, value []byte) bool {
			return freeAt(name, value) || slices.Contains([]string{"effort", "summary", "generate_summary", "context", "enabled", "exclude", "max_tokens"}, name)
		})
	case "generationConfig":
		return allFree(value, func(name string, value []byte) bool { return freeAtAnyValue(name) || freeAt(name, value) })
	}
	return false
}

// allFree reports whether value is an object, all of whose fields are free.
func allFree(value []byte, free func(name string, value []byte) bool) bool {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return false
	}
	for name, value := range fields {
		if !bytes.Equal(value, []byte("null")) && !free(name, value) {
			return false
		}
	}
	return true
}
