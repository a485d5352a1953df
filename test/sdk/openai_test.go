package sdk

import (
	"encoding/base64"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
)

var imageURL = "data:image/png;base64," + base64.StdEncoding.EncodeToString([]byte(image))

func openAI(root string) *openai.Client {
	return new(openai.NewClient(option.WithBaseURL(root+"/v1"), option.WithAPIKey(key), option.WithMaxRetries(0)))
}

func TestOpenAIChat(t *testing.T) {
	maker{
		kind: "openai", model: "gpt-5", version: "/v1", recording: "openai-chat-parallel-tools.sse",
		converse: converseChat, temperature: new(0.0), plain: plainArguments,
	}.agrees(t)
}

func converseChat(t *testing.T, root string, stream bool) {
	chat := openAI(root).Chat.Completions
	params := openai.ChatCompletionNewParams{
		Model: "gpt-5", MaxCompletionTokens: openai.Int(maxTokens), Temperature: openai.Float(0), User: openai.String(user),
		ReasoningEffort: shared.ReasoningEffortLow,
		ResponseFormat: openai.ChatCompletionNewParamsResponseFormatUnion{OfJSONSchema: &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "output", Strict: openai.Bool(true), Schema: parse[object](t, schema)},
		}},
		Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name: tool, Description: openai.String(description), Parameters: parse[object](t, parameters),
		})},
		ToolChoice: openai.ChatCompletionToolChoiceOptionUnionParam{OfAuto: openai.String("required")},
		Messages: []openai.ChatCompletionMessageParamUnion{
			openai.SystemMessage(system),
			openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{
				openai.TextContentPart(question), openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: imageURL}),
			}),
		},
	}
	for range 2 {
		var sum openai.ChatCompletionAccumulator
		var err error
		completion := &sum.ChatCompletion
		if stream {
			params.StreamOptions.IncludeUsage = openai.Bool(true)
			chunks := chat.NewStreaming(t.Context(), params)
			for chunks.Next() {
				sum.AddChunk(chunks.Current())
			}
			err = chunks.Err()
		} else {
			completion, err = chat.New(t.Context(), params)
		}
		check(t, err)
		message := completion.Choices[0].Message
		params.Messages = append(params.Messages, message.ToParam())
		for _, call := range message.ToolCalls {
			params.Messages = append(params.Messages, openai.ToolMessage(result, call.ID))
		}
	}
}

func TestOpenAIResponses(t *testing.T) {
	maker{
		kind: "openai-responses", model: "gpt-5", version: "/v1", recording: "openai-responses-reasoning-tool.sse",
		converse: converseResponses, temperature: new(0.0),
		plain: func(o object) {
			if plainArguments(o); o["type"] == "function_call" {
				delete(o, "status") // It is optional, and the SDK echoes it.
			}
		},
	}.agrees(t)
}

func converseResponses(t *testing.T, root string, stream bool) {
	service := openAI(root).Responses
	picture := responses.ResponseInputContentParamOfInputImage(responses.ResponseInputImageDetailAuto)
	picture.OfInputImage.ImageURL = openai.String(imageURL)
	format := responses.ResponseFormatTextConfigParamOfJSONSchema("output", parse[object](t, schema))
	format.OfJSONSchema.Strict = openai.Bool(true)
	params := responses.ResponseNewParams{
		Model: "gpt-5", Instructions: openai.String(system), MaxOutputTokens: openai.Int(maxTokens), Temperature: openai.Float(0),
		User: openai.String(user), Reasoning: shared.ReasoningParam{Effort: shared.ReasoningEffortLow},
		Store: openai.Bool(false), Include: []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
		Text: responses.ResponseTextConfigParam{Format: format},
		Tools: []responses.ToolUnionParam{{OfFunction: &responses.FunctionToolParam{
			Name: tool, Description: openai.String(description), Parameters: parse[object](t, parameters), Strict: openai.Bool(false),
		}}},
		ToolChoice: responses.ResponseNewParamsToolChoiceUnion{OfToolChoiceMode: openai.Opt(responses.ToolChoiceOptionsRequired)},
	}
	input := responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage(
		responses.ResponseInputMessageContentListParam{responses.ResponseInputContentParamOfInputText(question), picture}, responses.EasyInputMessageRoleUser,
	)}
	for range 2 {
		params.Input.OfInputItemList = input
		var err error
		resp := &responses.Response{}
		if stream {
			events := service.NewStreaming(t.Context(), params)
			for events.Next() {
				resp = new(events.Current().Response) // The last event holds it all.
			}
			err = events.Err()
		} else {
			resp, err = service.New(t.Context(), params)
		}
		check(t, err)
		var results responses.ResponseInputParam
		for _, item := range resp.Output {
			switch item := item.AsAny().(type) {
			case responses.ResponseReasoningItem:
				input = append(input, responses.ResponseInputItemUnionParam{OfReasoning: new(item.ToParam())})
			case responses.ResponseOutputMessage:
				input = append(input, responses.ResponseInputItemUnionParam{OfOutputMessage: new(item.ToParam())})
			case responses.ResponseFunctionToolCall:
				input = append(input, responses.ResponseInputItemUnionParam{OfFunctionCall: new(item.ToParam())})
				output := responses.ResponseInputItemParamOfFunctionCallOutput(result)
				output.OfFunctionCallOutput.CallID = openai.String(item.CallID)
				results = append(results, output)
			}
		}
		input = append(input, results...)
	}
}
