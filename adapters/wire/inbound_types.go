package wire

import "bytes"

// clientTools start the types of tool that the client runs. Any other type may be
// run, and billed for, by the provider.
var clientTools = []string{"function", "custom", "namespace", "local_shell", "apply_patch", "bash_2", "text_editor_2", "computer", "memory_2"}

func isClientTool(kind []byte) bool {
	for _, prefix := range clientTools {
		if bytes.HasPrefix(kind, []byte(prefix)) {
			return true
		}
	}
	return false
}

// isMeasured reports whether an object of that type is known to cost no more than
// its size shows. A document does not, nor does a hosted tool, which a message
// can define too.
func isMeasured(kind []byte) bool {
	switch string(kind) {
	// Content.
	case "text", "input_text", "output_text", "message", "refusal", "search_result",
		"image", "image_url", "input_image", "base64", "url":
	// Reasoning.
	case "thinking", "redacted_thinking", "reasoning", "reasoning_text", "summary_text",
		"reasoning.text", "reasoning.summary", "reasoning.encrypted":
	// The client's tools, beside those that start like one.
	case "tool_use", "tool_result", "tool_reference", "tool_addition", "tool_removal", "tool_definition", "additional_tools",
		"tool_search_call", "tool_search_output", "direct":
	// Settings.
	case "ephemeral", "enabled", "disabled", "adaptive", "between_tools", "auto", "any", "none", "tool", "allowed_tools",
		"json_schema", "json_object", "grammar", "tokens", "input_tokens", "tool_uses", "thinking_turns", "all", "configuration_update":
	// Citations.
	case "url_citation", "char_location", "page_location", "content_block_location", "search_result_location":
	// Those of JSON Schema spare a request with tools a second look.
	case "object", "array", "string", "number", "integer", "boolean", "null", "":
	default:
		return isClientTool(kind) || bytes.HasPrefix(kind, []byte("clear_"))
	}
	return true
}
