package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
)

// CapFields are the names of the output cap, in any dialect.
var CapFields = []string{"max_tokens", "max_completion_tokens", "max_output_tokens"}

// Inbound is what one pass over a client's request shows, in any dialect. It
// points into the request's bytes.
type Inbound struct {
	Body   []byte
	Fields jsonscan.Members

	Model, User string
	Stream      bool
	// MaxTokens is the output cap, or zero.
	MaxTokens int
	// Images counts what may be pictures.
	Images int
	// Sealed means that the history holds reasoning from a translated reply. No
	// upstream would take that as it is.
	Sealed bool
	// Lenient, which a caller sets, has [Inbound.Read] pass over unknown fields.
	Lenient bool

	// These say that a second look may find something, which spares most requests one.
	toolsInInput, suspect, hasIDs bool
}

// Inspect checks a request and reads its outline. Guarded reports whether a caller
// decides anything by the field of that name. The error is an [*llm.Error].
func (in *Inbound) Inspect(body []byte, guarded func(name string) bool) (err error) {
	*in = Inbound{Body: body, Fields: in.Fields[:0]}
	if !utf8.Valid(body) {
		return Unsendable("the body is not UTF-8")
	}
	if in.Fields, err = jsonscan.Object(in.Fields, body, in.note); err != nil {
		return Unsendable("the body is not a JSON object: %v", err)
	}
	if err := in.checkNames(guarded); err != nil {
		return err
	}
	in.User = string(jsonscan.Text(in.Fields.Get("user")))
	if in.Model = string(jsonscan.Text(in.Fields.Get("model"))); in.Model == "" {
		return Unsendable(`the field "model" must be a string that names a model`)
	}
	stream := in.Fields.Get("stream")
	if in.Stream = string(stream) == "true"; !in.Stream && stream != nil && string(stream) != "false" {
		return Unsendable(`the field "stream" must be true or false`)
	}
	for _, name := range CapFields {
		value := in.Fields.Get(name)
		if value == nil || string(value) == "-1" { // Local servers take -1 for no cap.
			continue
		}
		n, err := strconv.ParseFloat(string(value), 64)
		if err != nil || n < 1 || n > math.MaxInt32 || n != math.Trunc(n) {
			return Unsendable("the field %q must be a whole number from 1 to %d", name, math.MaxInt32)
		}
		in.MaxTokens = min(int(n), cmp.Or(in.MaxTokens, int(n)))
	}
	return nil
}

// checkNames refuses a request that an upstream could read otherwise than we do:
// parsers differ on which of two fields counts, and some ignore case.
func (in *Inbound) checkNames(guarded func(string) bool) error {
	for i, m := range in.Fields {
		if slices.ContainsFunc(in.Fields[:i], func(earlier jsonscan.Member) bool { return bytes.Equal(earlier.Name, m.Name) }) {
			return Unsendable("the field %.80q is given twice", m.Name)
		}
		if !slices.ContainsFunc(m.Name, func(c byte) bool { return c >= 'A' && c <= 'Z' || c >= utf8.RuneSelf }) {
			continue
		}
		plain := strings.ToLower(strings.ToUpper(string(m.Name))) // By way of upper case, which also folds the long s.
		if plain == "model" || plain == "stream" || plain == "stream_options" || slices.Contains(CapFields, plain) || guarded(plain) {
			return Unsendable("the field %.80q must be spelt %q", m.Name, plain)
		}
	}
	return nil
}

func (in *Inbound) note(name, value []byte) {
	switch string(name) {
	case "type":
		switch kind := jsonscan.Text(value); string(kind) {
		case "image", "image_url", "input_image", "computer_screenshot":
			in.Images++
		case "additional_tools":
			in.toolsInInput = true
		default:
			in.suspect = in.suspect || !isMeasured(kind)
		}
	case "url", "image_url", "ttl":
		in.suspect = in.suspect || unbounded(name, value) != ""
	case "id":
		in.hasIDs = true
	case "signature", "data", "encrypted_content":
		in.Sealed = in.Sealed || bytes.HasPrefix(value[1:], []byte(SealPrefix))
	}
}

// HostedTool returns the type of a tool on offer that the provider would run, if there is one.
// It passes over the types in except.
func (in *Inbound) HostedTool(except ...string) string {
	hosted := hostedTool(in.Fields.Get("tools"), except)
	if in.toolsInInput {
		var items []struct {
			Tools json.RawMessage `json:"tools"`
		}
		_ = Unmarshal(in.Fields.Get("input"), &items) // It has been checked.
		for _, item := range items {
			hosted = cmp.Or(hosted, hostedTool(item.Tools, except))
		}
	}
	return hosted
}

func hostedTool(list []byte, except []string) string {
	if !Present(list) {
		return ""
	}
	tools, err := jsonscan.Array(list)
	if err != nil {
		return "unknown"
	}
	var fields jsonscan.Members
	for _, tool := range tools {
		fields, _ = jsonscan.Object(fields[:0], tool.Value, nil)
		for _, field := range fields {
			if !bytes.EqualFold(field.Name, []byte("type")) {
				continue
			}
			kind := string(jsonscan.Text(field.Value))
			if kind == "tool_search" && string(fields.Get("execution")) == `"client"` {
				continue
			}
			if kind != "" && !isClientTool([]byte(kind)) && !slices.Contains(except, kind) {
				return kind
			}
		}
	}
	return ""
}

// Object returns the fields of one of the request's own. It has none unless it is an object.
func (in *Inbound) Object(name string) jsonscan.Members {
	value := in.Fields.Get(name)
	if value == nil {
		return nil
	}
	fields, _ := jsonscan.Object(nil, value, nil)
	return fields
}
