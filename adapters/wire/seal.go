package wire

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// SealPrefix starts a seal: a provider's reasoning state, packed into a field that
// a client of another dialect sends back unread. So nothing is kept between turns.
const SealPrefix = "llm-kit-seal:"

// sealed is one part of a message. Texts and calls leave their content out, as the client has it.
type sealed struct {
	Kind  llm.PartKind `json:"kind"`
	Text  string       `json:"text,omitempty"`
	Call  string       `json:"call,omitempty"`
	State *llm.State   `json:"state,omitempty"`
}

// Seal returns the seal of a reply, or "" if it needs none. Providers want their
// state back only within a round of tool calls.
func Seal(m *llm.Message) string {
	if len(m.Calls()) == 0 || !slices.ContainsFunc(m.Parts, func(p llm.Part) bool { return p.State != nil }) {
		return ""
	}
	parts := make([]sealed, len(m.Parts))
	for i, p := range m.Parts {
		parts[i] = sealed{Kind: p.Kind, State: p.State}
		if p.Call != nil {
			parts[i].Call = p.Call.ID
		} else if p.Kind == llm.PartReasoning {
			parts[i].Text = p.Text
		}
	}
	return SealPrefix + base64.StdEncoding.EncodeToString(JSON(parts))
}

// SealPart holds a client's opaque field until [Call.Close], which drops all but a seal.
func SealPart(opaque string) llm.Part { return llm.Part{Kind: llm.PartReasoning, Text: opaque} }

// unseal gives a message's parts the order and the state that its seal records.
func unseal(m *llm.Message) {
	var record []sealed
	rest := slices.DeleteFunc(m.Parts, func(p llm.Part) bool {
		if encoded, ok := strings.CutPrefix(p.Text, SealPrefix); ok && p.Kind == llm.PartReasoning {
			// A damaged seal is as good as none.
			data, _ := base64.StdEncoding.DecodeString(encoded)
			_ = json.Unmarshal(data, &record)
		}
		return p.Kind == llm.PartReasoning
	})
	var parts []llm.Part
	for _, s := range record {
		i := slices.IndexFunc(rest, func(p llm.Part) bool { return p.Kind == s.Kind && (p.Call == nil || p.Call.ID == s.Call) })
		if s.Kind == llm.PartReasoning {
			parts = append(parts, llm.Part{Kind: s.Kind, Text: s.Text, State: s.State})
		} else if i >= 0 {
			rest[i].State = s.State
			parts = append(parts, rest[i])
			rest = slices.Delete(rest, i, i+1)
		}
	}
	m.Parts = slices.Concat(parts, rest)
}
