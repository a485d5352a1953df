package sdk

import (
	"encoding/base64"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

func TestAnthropic(t *testing.T) {
	maker{
		kind: "anthropic", model: "claude-opus-5", version: "/v1", recording: "anthropic-thinking-tool.sse", converse: converseAnthropic,
		// The SDK asks for a later version of the API, whose bodies are the same here.
		// We keep to the one that compatible servers speak.
		headers: [2]string{`"Bearer ` + key + `" "" "" "2026-10-21"`, `"" "` + key + `" "" "2023-06-01"`},
		plain: func(o object) {
			// Both are the service's defaults.
			if o["is_error"] == false {
				delete(o, "is_error")
			}
			if caller, _ := o["caller"].(object); caller["type"] == "direct" {
				delete(o, "caller")
			}
		},
	}.agrees(t)
}

func converseAnthropic(t *testing.T, root string, stream bool) {
	client := anthropic.NewClient(option.WithBaseURL(root), option.WithAPIKey(key), option.WithMaxRetries(0))
	params := anthropic.MessageNewParams{
		Model: "claude-opus-5", MaxTokens: maxTokens, Metadata: anthropic.MetadataParam{UserID: anthropic.String(user)},
		System:       []anthropic.TextBlockParam{{Text: system, CacheControl: anthropic.NewCacheControlEphemeralParam()}},
		CacheControl: anthropic.NewCacheControlEphemeralParam(),
		Thinking:     anthropic.ThinkingConfigParamUnion{OfAdaptive: &anthropic.ThinkingConfigAdaptiveParam{}},
		OutputConfig: anthropic.OutputConfigParam{
			Effort: anthropic.OutputConfigEffortLow, Format: anthropic.JSONOutputFormatParam{Schema: parse[object](t, schema)},
		},
		Tools: []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{
			Name: tool, Description: anthropic.String(description), InputSchema: parse[anthropic.ToolInputSchemaParam](t, parameters),
		}}},
		ToolChoice: anthropic.ToolChoiceUnionParam{OfAny: &anthropic.ToolChoiceAnyParam{}},
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(
			anthropic.NewTextBlock(question), anthropic.NewImageBlockBase64("image/png", base64.StdEncoding.EncodeToString([]byte(image))),
		)},
	}
	for range 2 {
		var err error
		message := &anthropic.Message{}
		if stream {
			events := client.Messages.NewStreaming(t.Context(), params)
			for events.Next() {
				check(t, message.Accumulate(events.Current()))
			}
			err = events.Err()
		} else {
			message, err = client.Messages.New(t.Context(), params)
		}
		check(t, err)
		var results []anthropic.ContentBlockParamUnion
		for _, block := range message.Content {
			if block.Type == "tool_use" {
				results = append(results, anthropic.NewToolResultBlock(block.ID, result, false))
			}
		}
		params.Messages = append(params.Messages, message.ToParam(), anthropic.NewUserMessage(results...))
	}
}
