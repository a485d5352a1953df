package messages

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Server implements [wire.Server].
type Server struct{}

// Fault implements [wire.Server].
func (Server) Fault(f wire.Fault) ([]byte, string) {
	kind := map[int]string{
		401: "authentication_error", 402: "billing_error", 403: "permission_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 503: "overloaded_error", 504: "timeout_error",
	}[f.Status]
	if f.Status >= 500 {
		kind = cmp.Or(kind, "api_error")
	}
	if f.Code == "context_length_exceeded" { // Clients of this dialect compact on these words.
		f.Message = "prompt is too long: " + f.Message
	}
	return wire.JSON(wire.Object{"type": "error", "error": wire.Object{"type": cmp.Or(kind, "invalid_request_error"), "message": f.Message}}), "error"
}

// Forward implements [wire.Server].
func (Server) Forward(edits []jsonscan.Edit, in *wire.Inbound, to wire.Fitting) []jsonscan.Edit {
	if to.MaxTokens == 0 {
		return edits
	}
	if to.MaxTokens < in.MaxTokens {
		// The service refuses a thinking budget that the lowered cap no longer covers.
		thinking := in.Object("thinking")
		if budget, _ := strconv.Atoi(string(thinking.Get("budget_tokens"))); budget >= to.MaxTokens {
			lowered := jsonscan.Edit{Name: "budget_tokens", Value: wire.JSON(max(leastBudget, to.MaxTokens/2))}
			edits = append(edits, jsonscan.Edit{Name: "thinking", Value: thinking.Append(nil, []jsonscan.Edit{lowered})})
		}
	}
	return append(edits, jsonscan.Edit{Name: "max_tokens", Value: strconv.AppendInt(nil, int64(to.MaxTokens), 10)})
}

type clientRequest struct {
	wire.Sampling
	System   wire.List[clientBlock] `json:"system"`
	Messages []struct {
		Role    string                 `json:"role"`
		Content wire.List[clientBlock] `json:"content"`
	} `json:"messages"`
	Tools []struct {
		wire.Function
		Type   string          `json:"type"`
		Schema json.RawMessage `json:"input_schema"`
	} `json:"tools"`
	ToolChoice struct {
		Type    string `json:"type"`
		Name    string `json:"name"`
		OneCall bool   `json:"disable_parallel_tool_use"`
	} `json:"tool_choice"`
	Temperature *float64 `json:"temperature"`
	Stop        []string `json:"stop_sequences"`
	Thinking    struct {
		Budget int `json:"budget_tokens"`
	} `json:"thinking"`
	Output struct {
		Effort string      `json:"effort"`
		Format wire.Format `json:"format"`
	} `json:"output_config"`
}

type clientBlock struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Data   string `json:"data"`
	Source struct {
		Type      string `json:"type"`
		MediaType string `json:"media_type"`
		Data      string `json:"data"`
	} `json:"source"`

	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`

	CallID   string        `json:"tool_use_id"`
	Content  resultContent `json:"content"`
	IsError  bool          `json:"is_error"`
	ToolName string        `json:"tool_name"`
}

// resultContent passes over an object, which blocks of other types hold, so that those are refused by name.
type resultContent struct {
	blocks   wire.List[clientBlock]
	isObject bool
}

func (c *resultContent) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if c.isObject = dec.PeekKind() == jsontext.KindBeginObject; c.isObject {
		return dec.SkipValue()
	}
	return c.blocks.UnmarshalJSONFrom(dec)
}

// Translate implements [wire.Server].
func (Server) Translate(in *wire.Inbound) (*wire.Call, wire.Writer, error) {
	var r clientRequest
	err := in.Read(&r, "system", "messages", "tools", "tool_choice", "stop_sequences", "thinking", "output_config")
	if err != nil {
		return nil, nil, err
	}
	c := &wire.Call{Sampling: r.Sampling, OneCall: r.ToolChoice.OneCall}
	c.Temperature, c.Stop, c.Effort = r.Temperature, r.Stop, cmp.Or(r.Output.Effort, effortOf(r.Thinking.Budget))
	if c.Schema, err = r.Output.Format.JSONSchema(); err != nil {
		return nil, nil, err
	}
	if err := addTurn(c, "system", r.System); err != nil {
		return nil, nil, err
	}
	for i, m := range r.Messages {
		if err := addTurn(c, m.Role, m.Content); err != nil {
			return nil, nil, wire.At(err, "messages", i)
		}
	}
	c.Close()
	return c, &writer{id: wire.NewID("msg_"), model: in.Model}, r.offerTools(c)
}

// effortOf returns the least effort that covers a thinking budget.
func effortOf(budget int) string {
	if budget == 0 {
		return ""
	}
	for _, effort := range []string{"low", "medium"} {
		if most, _ := wire.ThinkingBudget(effort); budget <= most {
			return effort
		}
	}
	return "high"
}

// offerTools offers deferred tools too, since no other dialect can load one later.
func (r *clientRequest) offerTools(c *wire.Call) error {
	for _, tool := range r.Tools {
		if tool.Type != "" && tool.Type != "custom" {
			return wire.Untranslatable("the tool type", tool.Type)
		}
		tool.Parameters = tool.Schema
		c.Offer(tool.Function)
	}
	if r.ToolChoice.Type == "tool" {
		return c.Choose(r.ToolChoice.Name)
	}
	return c.Restrict(r.ToolChoice.Type)
}

func addTurn(c *wire.Call, role string, content wire.List[clientBlock]) error {
	blocks := content.Items
	content.Items = nil
	for _, b := range blocks {
		if b.Type != "tool_result" {
			content.Items = append(content.Items, b)
		} else if err := b.answer(c); err != nil {
			return err
		}
	}
	parts, err := content.Parts((*clientBlock).read)
	switch {
	case err != nil || len(parts) == 0:
	case role == "system":
		c.Instruct(parts)
	case role == "user", role == "assistant":
		c.Add(llm.Role(role), parts...)
	default:
		return wire.Untranslatable("the role", role)
	}
	return err
}

func (b *clientBlock) answer(c *wire.Call) error {
	if b.Content.isObject {
		return wire.Unsendable("the content of a tool_result must be a string or a list of blocks")
	}
	parts, err := b.Content.blocks.Parts((*clientBlock).read)
	c.Answer(b.CallID, parts, b.IsError)
	return err
}

func (b *clientBlock) read() (llm.Part, error) {
	switch b.Type {
	case "text":
		return wire.TextPart(b.Text), nil
	case "image":
		return wire.ImagePart("data:" + b.Source.MediaType + ";" + b.Source.Type + "," + b.Source.Data)
	case "thinking", "redacted_thinking":
		return wire.SealPart(b.Data), nil
	case "tool_use":
		return wire.CallPart(b.ID, b.Name, b.Input), nil
	case "tool_reference":
		return wire.TextPart("The tool " + b.ToolName + " is available."), nil
	}
	return llm.Part{}, wire.Untranslatable("the block type", b.Type)
}
