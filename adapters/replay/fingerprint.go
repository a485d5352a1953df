package replay

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// fingerprint identifies a request by all that shapes its answer, except the
// output cap, which is matched apart. The spelling of raw JSON does not count,
// and tool-call ids count only for which result they tie to which call.
func fingerprint(req llm.Request) (string, error) {
	req.MaxTokens = 0
	ordinals := map[string]string{}
	ordinal := func(id string) string {
		if ordinals[id] == "" {
			ordinals[id] = strconv.Itoa(len(ordinals))
		}
		return ordinals[id]
	}
	req.Messages = editMessages(req.Messages, func(_ llm.Role, p *llm.Part) {
		if p.Call != nil {
			p.Call.ID = ordinal(p.Call.ID)
		}
		if p.Result != nil {
			p.Result.CallID = ordinal(p.Result.CallID)
		}
	})
	data, err := json.Marshal(req)
	if err != nil {
		return "", err
	}
	// Decoding and encoding again sorts keys and settles escapes.
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return "", err
	}
	if data, err = json.Marshal(plainNumbers(tree)); err != nil {
		return "", err
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:]), nil
}

// plainNumbers makes 1.0 and 1e0 the same as 1. Integers keep all their digits.
func plainNumbers(v any) any {
	switch v := v.(type) {
	case map[string]any:
		for key := range v {
			v[key] = plainNumbers(v[key])
		}
	case []any:
		for i := range v {
			v[i] = plainNumbers(v[i])
		}
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return f
		}
	}
	return v
}

// editMessages returns copies of messages, with edit applied to each part.
// Images and raw JSON stay shared, so edit may replace them but not write to them.
func editMessages(messages []*llm.Message, edit func(llm.Role, *llm.Part)) []*llm.Message {
	copies := make([]*llm.Message, 0, len(messages))
	for _, m := range messages {
		if m == nil {
			continue
		}
		parts := make([]llm.Part, len(m.Parts))
		for i, p := range m.Parts {
			p.Call, p.Result, p.State = clone(p.Call), clone(p.Result), clone(p.State)
			edit(m.Role, &p)
			parts[i] = p
		}
		copies = append(copies, &llm.Message{Role: m.Role, Parts: parts})
	}
	return copies
}

func clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
