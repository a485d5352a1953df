package sdk

import (
	"cmp"
	"fmt"
	"testing"

	"google.golang.org/genai"
)

func TestGemini(t *testing.T) {
	maker{
		kind: "gemini", model: "gemini-3-flash", version: "/v1beta", recording: "gemini-parallel-tools.sse",
		converse: converseGemini, temperature: new(0.0),
		plain: func(o object) {
			if instruction, ok := o["systemInstruction"].(object); ok {
				delete(instruction, "role") // The service ignores it.
			}
		},
	}.agrees(t)
}

func converseGemini(t *testing.T, root string, stream bool) {
	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		APIKey: key, Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{BaseURL: root, APIVersion: "v1beta"}, // Its default, v1, lacks preview models.
	})
	check(t, err)
	config := &genai.GenerateContentConfig{
		SystemInstruction: genai.NewContentFromText(system, genai.RoleUser), MaxOutputTokens: maxTokens, Temperature: new(float32(0)),
		ThinkingConfig:   &genai.ThinkingConfig{IncludeThoughts: true, ThinkingLevel: genai.ThinkingLevelLow},
		ResponseMIMEType: "application/json", ResponseJsonSchema: parse[object](t, schema),
		Tools: []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{
			{Name: tool, Description: description, ParametersJsonSchema: parse[object](t, parameters)},
		}}},
		ToolConfig: &genai.ToolConfig{FunctionCallingConfig: &genai.FunctionCallingConfig{Mode: genai.FunctionCallingConfigModeAny}},
	}
	history := []*genai.Content{genai.NewContentFromParts(
		[]*genai.Part{genai.NewPartFromText(question), genai.NewPartFromBytes([]byte(image), "image/png")}, genai.RoleUser,
	)}
	for range 2 {
		var parts []*genai.Part
		take := func(resp *genai.GenerateContentResponse, err error) bool {
			check(t, err)
			parts = appendParts(parts, resp.Candidates[0].Content.Parts)
			return true
		}
		if stream {
			client.Models.GenerateContentStream(t.Context(), "gemini-3-flash", history, config)(take)
		} else {
			take(client.Models.GenerateContent(t.Context(), "gemini-3-flash", history, config))
		}
		var results []*genai.Part
		for i, p := range parts {
			if call := p.FunctionCall; call != nil {
				call.ID = cmp.Or(call.ID, fmt.Sprint("unnamed-", i)) // Older models give none.
				results = append(results, &genai.Part{FunctionResponse: &genai.FunctionResponse{ID: call.ID, Name: call.Name, Response: object{"output": result}}})
			}
		}
		history = append(history, genai.NewContentFromParts(parts, genai.RoleModel), genai.NewContentFromParts(results, genai.RoleUser))
	}
}

// appendParts does what the SDK leaves to its caller: it joins pieces of text,
// and drops summaries of thoughts, which need not go back.
func appendParts(parts, more []*genai.Part) []*genai.Part {
	for _, p := range more {
		switch {
		case p.Thought:
		case p.Text != "" && len(parts) > 0 && parts[len(parts)-1].Text != "":
			parts[len(parts)-1].Text += p.Text
		default:
			parts = append(parts, p)
		}
	}
	return parts
}
