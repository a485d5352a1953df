package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// maxNesting limits how deep the JSON of a schema, an extra or a call's arguments may go.
const maxNesting = 256

func checkRequest(req llm.Request) error {
	switch t := req.Temperature; {
	case len(req.Messages) == 0:
		return errors.New("the request has no messages")
	case slices.Contains(req.Messages, nil):
		return fmt.Errorf("message %d is nil", slices.Index(req.Messages, nil)+1)
	case slices.Contains(req.Tools, nil):
		return fmt.Errorf("tool %d is nil", slices.Index(req.Tools, nil)+1)
	case req.MaxTokens < 0:
		return fmt.Errorf("the output cap %d is negative", req.MaxTokens)
	case t != nil && (math.IsNaN(*t) || math.IsInf(*t, 0)):
		return fmt.Errorf("the temperature %v is not a finite number", *t)
	case req.ToolChoice != "" && req.ToolChoice != llm.NoTools && req.ToolChoice != llm.RequireTool:
		return fmt.Errorf("the tool choice %q is neither %q nor %q", req.ToolChoice, llm.NoTools, llm.RequireTool)
	case req.ToolChoice == llm.RequireTool && len(req.Tools) == 0:
		return errors.New("the request requires a tool call but offers no tools")
	}
	for name, value := range req.Extras {
		if !json.Valid(value) || tooDeep(value) {
			return fmt.Errorf("the extra %q is not JSON of at most %d levels", name, maxNesting)
		}
	}
	return checkObject("the output schema", req.Schema)
}

func checkTool(t *llm.Tool) error {
	if t.Name == "" {
		return errors.New("it has no name")
	}
	return checkObject("the schema of "+t.Name, t.Parameters)
}

func checkMessage(m *llm.Message) error {
	if m.Role != llm.RoleUser && m.Role != llm.RoleAssistant && m.Role != llm.RoleTool {
		return fmt.Errorf("the role %q is unknown", m.Role)
	}
	for i, p := range m.Parts {
		if err := checkPart(p, m.Role == llm.RoleAssistant); err != nil {
			return fmt.Errorf("part %d: %w", i+1, err)
		}
	}
	return nil
}

func checkPart(p llm.Part, assistant bool) error {
	switch p.Kind {
	case llm.PartText, llm.PartReasoning:
	case llm.PartImage:
		if assistant || p.Image == nil || len(p.Image.Data) == 0 || !strings.HasPrefix(p.Image.MediaType, "image/") {
			return errors.New("an image needs data and a media type such as image/png, and cannot be the assistant's")
		}
	case llm.PartToolCall:
		if !assistant || p.Call == nil || p.Call.Name == "" {
			return errors.New("a tool call needs a name, and must be the assistant's")
		}
		return checkObject("the call's input", p.Call.Arguments)
	case llm.PartToolResult:
		if assistant || p.Result == nil {
			return errors.New("a tool result needs a value, and cannot be the assistant's")
		}
	default:
		return fmt.Errorf("the kind %q is unknown", p.Kind)
	}
	return nil
}

// checkObject lets an absent value pass.
func checkObject(what string, raw json.RawMessage) error {
	if len(raw) > 0 && (tooDeep(raw) || !isObject(raw)) {
		return fmt.Errorf("%s is not a JSON object of at most %d levels", what, maxNesting)
	}
	return nil
}

func tooDeep(raw []byte) bool {
	depth := 0
	for c := range outsideStrings(raw) {
		switch c {
		case '{', '[':
			if depth++; depth > maxNesting {
				return true
			}
		case '}', ']':
			depth--
		}
	}
	return false
}

// outsideStrings yields the bytes of JSON that are no part of a string.
func outsideStrings(raw []byte) iter.Seq[byte] {
	return func(yield func(byte) bool) {
		for i, quoted := 0, false; i < len(raw); i++ {
			switch c := raw[i]; {
			case c == '\\':
				i++
			case c == '"':
				quoted = !quoted
			case !quoted && !yield(c):
				return
			}
		}
	}
}
