package wire

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Read decodes a request into v. It refuses a field that is neither among those
// known nor at a value that changes nothing.
func (in *Inbound) Read(v any, known ...string) error {
	for _, m := range in.Fields {
		name := string(m.Name)
		if !in.Lenient && Present(m.Value) && !slices.Contains(known, name) && !slices.Contains(CapFields, name) && !harmless(name, string(m.Value)) {
			return Untranslatable("the field", name)
		}
	}
	// The older way to report errors takes a further pass at each [List].
	err := jsonv2.Unmarshal(in.Body, v, jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))
	if mismatch, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		field := strings.Join(slices.Collect(mismatch.JSONPointer.Tokens()), ".")
		return Unsendable("the field %.200q cannot be a JSON %s", field, kindName(mismatch.JSONKind))
	}
	return err
}

func kindName(kind jsontext.Kind) string {
	switch kind {
	case jsontext.KindBeginObject:
		return "object"
	case jsontext.KindBeginArray:
		return "array"
	case jsontext.KindTrue, jsontext.KindFalse:
		return "bool"
	default:
		return kind.String()
	}
}

// harmless knows the fields that do not shape the answer, and the defaults of some that do.
func harmless(name, value string) bool {
	switch name {
	case "model", "stream", "stream_options", "temperature", "top_p", "top_k", "seed": // Every dialect reads these.
	case "user", "metadata", "client_metadata", "safety_identifier", "store":
	case "prompt_cache_key", "prompt_cache_retention", "cache_control", "context_management":
	default:
		return isDefault(name, value)
	}
	return true
}

// isDefault reports whether a field of a request is at the value that it has when left out.
func isDefault(name, value string) bool {
	switch name {
	case "n", "best_of":
		return value == "1"
	case "frequency_penalty", "presence_penalty", "top_logprobs":
		return value == "0" || value == "0.0"
	case "service_tier":
		return value == `"auto"` || value == `"default"` || value == `"standard_only"`
	case "inference_geo":
		return value == `"global"`
	case "truncation":
		return value == `"disabled"`
	case "modalities":
		return value == `["text"]`
	}
	return false
}

// Untranslatable refuses something that a request holds, by its name.
func Untranslatable(what, name string) *llm.Error {
	return Unsendable("%s %.80q cannot be translated for this model, which speaks another dialect: leave it out", what, name)
}

// TextPart returns a part that holds text.
func TextPart(text string) llm.Part { return llm.Part{Kind: llm.PartText, Text: text} }

// CallPart returns a tool call from a client's history.
func CallPart(id, name string, arguments []byte) llm.Part {
	call := &llm.ToolCall{ID: id, Name: name}
	if isObject(arguments) {
		call.Arguments = arguments
	}
	return llm.Part{Kind: llm.PartToolCall, Call: call}
}

// ImagePart reads a data URL. Any other is refused, since we fetch nothing for a client.
func ImagePart(url string) (llm.Part, error) {
	head, encoded, found := strings.Cut(url, ";base64,")
	mediaType, isData := strings.CutPrefix(head, "data:")
	if !found || !isData {
		return llm.Part{}, Unsendable("an image given by URL or id cannot be translated for this model: send its data")
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return llm.Part{}, Unsendable("an image's data is not base64: %v", err)
	}
	return llm.Part{Kind: llm.PartImage, Image: &llm.Image{MediaType: mediaType, Data: data}}, nil
}

// List is a JSON array that may be written as one string instead.
type List[T any] struct {
	Text  *string
	Items []T
}

// UnmarshalJSONFrom reads on from the decoder, so that lists within lists cost no further pass.
func (l *List[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == jsontext.KindString {
		return jsonv2.UnmarshalDecode(dec, &l.Text)
	}
	return jsonv2.UnmarshalDecode(dec, &l.Items)
}

// Parts reads a list of content, with a function that reads one item.
func (l *List[T]) Parts(read func(*T) (llm.Part, error)) (parts []llm.Part, err error) {
	if l.Text != nil {
		return []llm.Part{TextPart(*l.Text)}, nil
	}
	parts = make([]llm.Part, len(l.Items))
	for i := range l.Items {
		if parts[i], err = read(&l.Items[i]); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// Format is how OpenAI's dialects ask for JSON.
type Format struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

// JSONSchema returns the schema that the answer must satisfy, if any.
func (f Format) JSONSchema() (json.RawMessage, error) {
	switch f.Type {
	case "", "text":
		return nil, nil
	case "json_object":
		return json.RawMessage(`{"type":"object"}`), nil
	case "json_schema":
		return f.Schema, nil
	}
	return nil, Untranslatable("the output format", f.Type)
}

// Function is a tool as OpenAI's dialects describe one.
type Function struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict"`
}

// At says where in a request an error arose.
func At(err error, list string, index int) error {
	if e, ok := errors.AsType[*llm.Error](err); ok {
		return Unsendable("%s[%d]: %s", list, index, e.Message)
	}
	return err
}
