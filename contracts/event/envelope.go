package event

import (
	"strings"
	"unicode"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/internal/shape"
)

// The keys of each object, in the order of checking. Required keys come first.
var (
	envelopeKeys = []string{"schema", "seq", "identity", "event", "at", "source", "payload"}
	identityKeys = []string{"run_id", "unit_id", "attempt_id"}
	sourceKeys   = []string{"plugin", "adapter", "model"}
)

// since returns the revision that added a core name, or "" for any other name.
func since(name string) string {
	switch name {
	case DispatchSelected, CallStarted, Usage, Result, Terminal:
		return V1
	case Interrupt:
		return V2
	case Contract:
		return V3
	}
	return ""
}

// check returns the canonical form of doc, which has all of envelopeKeys, or
// its first fault. The order of the checks is part of the contract.
func check(doc map[string]any) ([]byte, error) {
	schema, name := shape.Text(doc["schema"]), shape.Text(doc["event"])
	if schema != V1 && schema != V2 && schema != V3 {
		return nil, shape.Want("/schema", V1+", /v2 or /v3", doc["schema"])
	}
	if seq, ok := shape.Int64(doc["seq"]); !ok || seq < 0 {
		return nil, shape.Want("/seq", "an integer from 0 to 2^63-1", doc["seq"])
	}
	identity, err := checkIdentity(doc["identity"])
	if err != nil {
		return nil, err
	}
	plugin, err := checkSource(doc["source"])
	if err != nil {
		return nil, err
	}
	if err := checkName(doc["event"], plugin, schema); err != nil {
		return nil, err
	}
	if err := checkScope(name, identity); err != nil {
		return nil, err
	}
	if err := checkTimestamp(doc["at"], "/at"); err != nil {
		return nil, err
	}
	payload, ok := doc["payload"].(map[string]any)
	if !ok {
		return nil, shape.Want("/payload", "an object", doc["payload"])
	}
	data, err := encode(doc)
	if err != nil {
		return nil, err
	}
	return data, checkPayload(name, payload)
}

// encode returns doc's canonical form if that is within the limits.
func encode(doc map[string]any) ([]byte, error) {
	data, err := canon.Marshal(doc)
	if err != nil || len(data) <= MaxPayloadBytes {
		return data, err
	}
	if payload, _ := canon.Marshal(doc["payload"]); len(payload) > MaxPayloadBytes {
		return nil, canon.Errorf("/payload", "is %d bytes; the limit is %d", len(payload), MaxPayloadBytes)
	}
	if len(data) > MaxBytes {
		return nil, tooLarge()
	}
	return data, nil
}

// section returns identity or source: an object with one required key and no nulls.
func section(v any, pointer string, keys []string) (map[string]any, error) {
	members, err := shape.Object(v, pointer, keys, 1)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if member, ok := members[key]; ok && member == nil {
			return nil, canon.Errorf(canon.Child(pointer, key), "must not be null; leave an absent key out")
		}
	}
	return members, nil
}

func checkIdentity(v any) (map[string]any, error) {
	identity, err := section(v, "/identity", identityKeys)
	if err != nil {
		return nil, err
	}
	for _, key := range identityKeys {
		if id := identity[key]; id != nil && !isID(id) {
			return nil, shape.Want("/identity/"+key, idRule, id)
		}
	}
	if identity["attempt_id"] != nil && identity["unit_id"] == nil {
		return nil, canon.Errorf("/identity/attempt_id", "needs a unit_id beside it")
	}
	return identity, nil
}

const idRule = "a string of 1 to 200 characters with no control character"

func isID(v any) bool {
	id := shape.Text(v)
	return id != "" && (len(id) <= MaxIDLength || canon.Len(id) <= MaxIDLength) &&
		!strings.ContainsFunc(id, unicode.IsControl)
}

func checkSource(v any) (plugin string, err error) {
	source, err := section(v, "/source", sourceKeys)
	if err != nil {
		return "", err
	}
	if plugin = shape.Text(source["plugin"]); !shape.IsName(plugin) {
		return "", shape.Want("/source/plugin", shape.NameRule, source["plugin"])
	}
	for _, key := range sourceKeys[1:] {
		if member := source[key]; member != nil && shape.Text(member) == "" {
			return "", shape.Want("/source/"+key, "a non-empty string", member)
		}
	}
	return plugin, nil
}

func checkName(v any, plugin, schema string) error {
	name := shape.Text(v)
	switch prefix, own, _ := strings.Cut(name, ":"); {
	case since(name) > schema: // The literals sort by age.
		return canon.Errorf("/event", "%q needs the schema %s or later", name, since(name))
	case since(name) == "" && (prefix != plugin || !shape.IsName(own)):
		return shape.Want("/event", "a core name, or "+plugin+": followed by "+shape.NameRule, v)
	}
	return nil
}

func checkScope(name string, identity map[string]any) error {
	hasUnit, hasAttempt := identity["unit_id"] != nil, identity["attempt_id"] != nil
	switch {
	case name == Contract && !hasUnit:
		return canon.Errorf("/identity", "a %s event needs a unit_id", name)
	case name == Contract || name == Terminal:
		if hasAttempt {
			return canon.Errorf("/identity/attempt_id", "a %s event is not about one attempt", name)
		}
	case since(name) != "" && !hasAttempt:
		return canon.Errorf("/identity", "a %s event needs a unit_id and an attempt_id", name)
	}
	return nil
}

func checkTimestamp(v any, pointer string) error {
	if _, ok := Timestamp(shape.Text(v)).Time(); !ok {
		return shape.Want(pointer, "a UTC time such as 2027-01-05T08:00:00Z, with 3 to 6 decimals or none", v)
	}
	return nil
}
