package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
)

// freeForm names the objects that hold a client's own data, in which a word such
// as "file" means nothing to the provider: a call's arguments, schemas and labels.
var freeForm = []string{
	"input", "parameters", "input_schema", "schema", "metadata",
	"input_examples[]", "output_schema", "arguments", "action", "operation", "client_metadata", "chat_template_kwargs", "structured_outputs",
	// The SDKs leave these in a reply that they have parsed, and clients send it back whole.
	"parsed", "parsed_arguments", "parsed_output",
}

// Unbounded says what within the request, passed on as it is, could cost more than
// its size and its output cap show. It returns "" if nothing could. The user
// vouches for the types in free.
func (in *Inbound) Unbounded(free []string) (why string) {
	if hosted := in.HostedTool(free...); hosted != "" {
		return fmt.Sprintf("its tool of type %.80q is run and billed by the provider: leave it out", hosted)
	}
	if edits := in.Fields.Get("context_management"); edits != nil {
		jsonscan.Walk(edits, func(_, value []byte) {
			if bytes.HasPrefix(jsonscan.Text(value), []byte("compact")) {
				why = `compaction in its "context_management" is a further call, billed apart: leave it out`
			}
		})
	}
	if in.suspect {
		jsonscan.Walk(in.Body, func(name, value []byte) {
			if found := unbounded(name, value); found != "" && !slices.Contains(free, string(jsonscan.Text(value))) {
				why = cmp.Or(why, found)
			}
		}, freeForm...)
	}
	return cmp.Or(why, in.storedItem())
}

// unbounded judges one field whose value is a string.
func unbounded(name, value []byte) string {
	switch string(name) {
	case "type":
		// HostedTool has judged who runs a search for tools.
		if kind := jsonscan.Text(value); !isMeasured(kind) && string(kind) != "tool_search" {
			return unmeasured(string(kind))
		}
	case "url", "image_url": // Some services take a document or a recording in a picture's place.
		if data, ok := bytes.CutPrefix(jsonscan.Text(value), []byte("data:")); ok && !bytes.HasPrefix(data, []byte("image/")) {
			mediaType, _, _ := bytes.Cut(data, []byte(";"))
			return unmeasured(string(mediaType))
		}
	case "ttl":
		if string(jsonscan.Text(value)) == "1h" {
			return `a cache "ttl" of 1h is billed above the model's cache_write price: leave it out`
		}
	}
	return ""
}

func unmeasured(kind string) string {
	return fmt.Sprintf("the tokens of its %.80q content cannot be bounded: send text, images and your own tools", kind)
}

// storedItem judges the items that stand, by their id alone, for what the provider has stored.
func (in *Inbound) storedItem() string {
	input := in.Fields.Get("input")
	if !in.hasIDs || input == nil {
		return ""
	}
	var items []struct {
		ID        Text            `json:"id"`
		Type      Text            `json:"type"`
		Role      Text            `json:"role"`
		Content   json.RawMessage `json:"content"`
		Encrypted json.RawMessage `json:"encrypted_content"`
	}
	_ = Unmarshal(input, &items) // What is not a list of items refers to none.
	for _, item := range items {
		switch {
		case item.ID == "":
		case item.Type == "" && item.Role == "": // A reference may leave out its type.
			return unmeasured("item_reference")
		case item.Type == "reasoning" && !Present(item.Content) && !Present(item.Encrypted) && string(in.Fields.Get("store")) != "false":
			return `the tokens of a stored "reasoning" item cannot be bounded: ask for it with include: ["reasoning.encrypted_content"], or leave it out`
		}
	}
	return ""
}

// ModelTool returns the type of a tool with which the provider would call another model, if there is one.
func (in *Inbound) ModelTool() (kind string) {
	if in.suspect {
		jsonscan.Walk(in.Body, func(name, value []byte) {
			if text := jsonscan.Text(value); string(name) == "type" && callsModel(text) {
				kind = string(text)
			}
		}, freeForm...)
	}
	return kind
}

func callsModel(kind []byte) bool {
	return string(kind) == "image_generation" || bytes.HasPrefix(kind, []byte("advisor_2"))
}
