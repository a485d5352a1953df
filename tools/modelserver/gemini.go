package modelserver

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"
)

type geminiContent struct {
	Role  string `json:"role"`
	Parts []struct {
		Text   string `json:"text"`
		Result *struct {
			ID       string `json:"id"`
			Response struct {
				Output string  `json:"output"`
				Error  *string `json:"error"`
			} `json:"response"`
		} `json:"functionResponse"`
	} `json:"parts"`
}

func (c geminiContent) text() string {
	var texts items
	for _, p := range c.Parts {
		texts = append(texts, item{Text: p.Text})
	}
	return texts.text()
}

func (r *Request) readGemini() error {
	var wire struct {
		System   geminiContent   `json:"systemInstruction"`
		Contents []geminiContent `json:"contents"`
		Tools    []struct {
			Functions []wireTool `json:"functionDeclarations"`
		} `json:"tools"`
		Config struct {
			MaxTokens int `json:"maxOutputTokens"`
		} `json:"generationConfig"`
	}
	err := json.Unmarshal(r.Body, &wire)
	model, method, _ := strings.Cut(path.Base(r.Path), ":")
	r.Model, r.Stream, r.MaxTokens, r.System = model, method == "streamGenerateContent", wire.Config.MaxTokens, wire.System.text()
	for _, tool := range wire.Tools {
		r.offer("", tool.Functions)
	}
	for _, c := range wire.Contents {
		if c.Role == "user" {
			r.Prompt = cmp.Or(c.text(), r.Prompt)
		}
		for _, p := range c.Parts {
			if p.Result != nil {
				said := p.Result.Response
				r.Results = append(r.Results, ToolResult{CallID: p.Result.ID, Text: *cmp.Or(said.Error, &said.Output), IsError: said.Error != nil})
			}
		}
	}
	return err
}

func (a *answer) candidate() object {
	var parts []object
	if a.Reasoning != "" {
		parts = append(parts, object{"text": a.Reasoning, "thought": true})
	}
	if a.Text != "" {
		parts = append(parts, object{"text": a.Text})
	}
	return a.lastCandidate(parts)
}

func (a *answer) streamCandidate() {
	send := func(part object) {
		a.event(object{"modelVersion": a.Model, "candidates": []object{{"content": object{"role": "model", "parts": []object{part}}}}})
	}
	a.deltas(a.Reasoning, 0, func(s string) { send(object{"text": s, "thought": true}) })
	a.deltas(a.Text, a.Pieces, func(s string) { send(object{"text": s}) })
	a.event(a.lastCandidate(nil))
}

// lastCandidate ends a reply with its calls, which this dialect sends whole.
func (a *answer) lastCandidate(parts []object) object {
	finish := a.finish("STOP", "STOP", "MAX_TOKENS", "SAFETY")
	for i, call := range a.Calls {
		if !json.Valid([]byte(call.Arguments)) {
			finish = "MALFORMED_FUNCTION_CALL"
			break
		}
		parts = append(parts, object{"functionCall": object{"id": call.ID, "name": call.Name, "args": json.RawMessage(call.Arguments)}})
		if i == 0 {
			parts[len(parts)-1]["thoughtSignature"] = signature
		}
	}
	reply := object{"modelVersion": a.Model, "candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": finish}}}
	if u := a.Usage; !a.NoUsage {
		reply["usageMetadata"] = object{
			"promptTokenCount": u.prompt(), "cachedContentTokenCount": u.CacheRead,
			"candidatesTokenCount": u.Output - u.Reasoning, "thoughtsTokenCount": u.Reasoning, "totalTokenCount": u.prompt() + u.Output,
		}
	}
	return reply
}
