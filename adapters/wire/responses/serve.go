package responses

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Server implements [wire.Server].
type Server struct{}

// Fault implements [wire.Server]. The documented event has its fields at the top,
// but the SDKs raise an error only for a nested one.
func (Server) Fault(f wire.Fault) ([]byte, string) {
	return wire.JSON(wire.Object{"type": "error", "code": f.Code, "message": f.Message, "error": wire.OpenAIError(f)}), "error"
}

// Forward implements [wire.Server].
func (Server) Forward(edits []jsonscan.Edit, _ *wire.Inbound, to wire.Fitting) []jsonscan.Edit {
	if to.MaxTokens == 0 {
		return edits
	}
	return append(edits, jsonscan.Edit{Name: "max_output_tokens", Value: strconv.AppendInt(nil, int64(to.MaxTokens), 10)})
}

type clientRequest struct {
	wire.Sampling
	Instructions string                `json:"instructions"`
	Input        wire.List[clientItem] `json:"input"`
	Tools        []clientTool          `json:"tools"`
	ToolChoice   json.RawMessage       `json:"tool_choice"`
	Parallel     *bool                 `json:"parallel_tool_calls"`
	Temperature  *float64              `json:"temperature"`
	Include      []string              `json:"include"`
	Reasoning    struct {
		Effort string `json:"effort"`
	} `json:"reasoning"`
	Text struct {
		Format wire.Format `json:"format"`
	} `json:"text"`
}

type clientItem struct {
	Type      string                `json:"type"`
	Role      string                `json:"role"`
	Content   wire.List[clientPart] `json:"content"`
	Encrypted string                `json:"encrypted_content"`
	Tools     []clientTool          `json:"tools"`

	CallID    string                `json:"call_id"`
	Namespace string                `json:"namespace"`
	Name      string                `json:"name"`
	Arguments wire.Text             `json:"arguments"`
	Input     string                `json:"input"`
	Output    wire.List[clientPart] `json:"output"`
}

type clientPart struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Refusal  string `json:"refusal"`
	ImageURL string `json:"image_url"`
}

type clientTool struct {
	wire.Function
	Type   string       `json:"type"`
	Tools  []clientTool `json:"tools"`
	Format struct {
		Definition string `json:"definition"`
	} `json:"format"`
}

// toolName is a tool as the client knows it. Other dialects have only plain functions.
type toolName struct {
	namespace, name string
	// custom means that it takes free text, which travels as the argument "input".
	custom bool
}

func (t toolName) flat() string {
	if t.namespace == "" || t.namespace == "functions" { // That is the default namespace.
		return t.name
	}
	return strings.TrimSuffix(t.namespace, "__") + "__" + t.name
}

const freeText = `{"type":"object","properties":{"input":{"type":"string","description":"The tool's whole input, as raw text."}},"required":["input"]}`

// reader builds a call, and tells the writer of its tools.
type reader struct {
	wire.Call
	tools map[string]toolName
}

// Translate implements [wire.Server].
func (Server) Translate(in *wire.Inbound) (*wire.Call, wire.Writer, error) {
	var r clientRequest
	err := in.Read(&r, "instructions", "input", "tools", "tool_choice", "parallel_tool_calls", "include", "reasoning", "text")
	if err != nil {
		return nil, nil, err
	}
	for _, wanted := range r.Include {
		if wanted != "reasoning.encrypted_content" {
			return nil, nil, wire.Untranslatable("the include", wanted)
		}
	}
	c := &reader{Call: wire.Call{Sampling: r.Sampling, OneCall: r.Parallel != nil && !*r.Parallel}, tools: map[string]toolName{}}
	c.System, c.Temperature, c.Effort = r.Instructions, r.Temperature, r.Reasoning.Effort
	if c.Schema, err = r.Text.Format.JSONSchema(); err != nil {
		return nil, nil, err
	}
	if err := c.offer("", r.Tools); err != nil {
		return nil, nil, err
	}
	if r.Input.Text != nil {
		c.Add(llm.RoleUser, wire.TextPart(*r.Input.Text))
	}
	for i := range r.Input.Items {
		if err := c.add(&r.Input.Items[i]); err != nil {
			return nil, nil, wire.At(err, "input", i)
		}
	}
	c.Close()
	w := &writer{id: wire.NewID("resp_"), model: in.Model, created: time.Now().Unix(), tools: c.tools, output: []wire.Object{}}
	return &c.Call, w, c.choose(r.ToolChoice)
}

func (c *reader) offer(namespace string, tools []clientTool) (err error) {
	for _, tool := range tools {
		name := toolName{namespace, tool.Name, tool.Type == "custom"}
		switch tool.Type {
		case "namespace":
			err = c.offer(tool.Name, tool.Tools)
		case "custom":
			if tool.Parameters = json.RawMessage(freeText); tool.Format.Definition != "" {
				tool.Description += "\n\nThe input must follow this grammar:\n" + tool.Format.Definition
			}
			fallthrough
		case "function":
			tool.Name = name.flat()
			if other, taken := c.tools[tool.Name]; taken && other != name {
				return wire.Unsendable("two tools would both be named %.80q for this model, which has no namespaces", tool.Name)
			} else if !taken {
				c.tools[tool.Name] = name
				c.Offer(tool.Function)
			}
		default:
			err = wire.Untranslatable("the tool type", tool.Type)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *reader) choose(raw json.RawMessage) error {
	if !wire.Present(raw) || raw[0] == '"' {
		return c.Restrict(string(jsonscan.Text(raw)))
	}
	var choice clientItem
	if _ = wire.Unmarshal(raw, &choice); choice.Type != "function" && choice.Type != "custom" {
		return wire.Untranslatable("the tool choice", choice.Type)
	}
	return c.Choose(toolName{namespace: choice.Namespace, name: choice.Name}.flat())
}

func (c *reader) add(it *clientItem) error {
	switch it.Type {
	case "", "message":
		return c.addMessage(it)
	case "additional_tools":
		return c.offer("", it.Tools)
	case "reasoning":
		c.Add(llm.RoleAssistant, wire.SealPart(it.Encrypted))
	case "custom_tool_call":
		it.Arguments = wire.Text(wire.JSON(wire.Object{"input": it.Input}))
		fallthrough
	case "function_call":
		c.Add(llm.RoleAssistant, wire.CallPart(it.CallID, toolName{namespace: it.Namespace, name: it.Name}.flat(), []byte(it.Arguments)))
	case "function_call_output", "custom_tool_call_output":
		parts, err := it.Output.Parts((*clientPart).read)
		c.Answer(it.CallID, parts, false)
		return err
	default:
		return wire.Untranslatable("the item type", it.Type)
	}
	return nil
}

func (c *reader) addMessage(it *clientItem) error {
	parts, err := it.Content.Parts((*clientPart).read)
	switch it.Role {
	case "system", "developer":
		c.Instruct(parts)
	case "user", "assistant":
		c.Add(llm.Role(it.Role), parts...)
	default:
		return wire.Untranslatable("the role", it.Role)
	}
	return err
}

func (p *clientPart) read() (llm.Part, error) {
	switch p.Type {
	case "input_text", "output_text", "refusal":
		return wire.TextPart(p.Text + p.Refusal), nil
	case "input_image":
		return wire.ImagePart(p.ImageURL)
	}
	return llm.Part{}, wire.Untranslatable("the content type", p.Type)
}
