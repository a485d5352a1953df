package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
)

// freeForm names the objects that hold a client's own data, in which a word such
// as "file" means nothing to the provider: a call's arguments, schemas and labels.
var freeForm = []string{"input", "parameters", "input_schema", "schema", "metadata"}

// Unbounded says what within the request, passed on as it is, could cost more than
// its size and its output cap show. It returns "" if nothing could.
func (in *Inbound) Unbounded() (why string) {
	if hosted := in.HostedTool(); hosted != "" {
		return fmt.Sprintf("its tool of type %.80q is run and billed by the provider: leave it out", hosted)
	}
	if in.suspect {
		jsonscan.Walk(in.Body, func(name, value []byte) { why = cmp.Or(why, unbounded(name, value)) }, freeForm...)
	}
	if edits := in.Fields.Get("context_management"); edits != nil {
		jsonscan.Walk(edits, func(_, value []byte) {
			if bytes.HasPrefix(jsonscan.Text(value), []byte("compact")) {
				why = `compaction in its "context_management" is a further call, billed apart: leave it out`
			}
		})
	}
	return cmp.Or(why, in.storedItem())
}

// unbounded judges one field whose value is a string.
func unbounded(name, value []byte) string {
	switch string(name) {
	case "type":
		if kind := jsonscan.Text(value); isUnmeasured(kind) {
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

// isUnmeasured reports whether the size of such content says nothing of its tokens.
func isUnmeasured(kind []byte) bool {
	switch string(kind) {
	case "document", "document_url", "file", "file_url", "input_file", "container_upload", "item_reference",
		"audio", "audio_url", "input_audio", "video", "video_url", "input_video":
		return true
	}
	return false
}

func unmeasured(kind string) string {
	return fmt.Sprintf("the tokens of its %.80q content cannot be bounded: send text or images", kind)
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
