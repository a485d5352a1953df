package event

import (
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/internal/shape"
)

// The keys of the closed payloads, in the order of checking. Required keys come first.
var (
	usageKeys     = []string{"input_tokens", "output_tokens", "cache_hit_tokens", "total_tokens"}
	interruptKeys = []string{"interrupt_id", "kind", "phase", "expires_at", "continuation_no"}
	contractKeys  = []string{"artifact", "kind", "verdict", "schema_digest", "error_count"}
)

// Tokens is what a provider reported for one call. Zero is "not reported".
type Tokens struct{ Input, Output, CacheHit, Total int64 }

// Payload returns the payload of a [Usage] event, or nil if nothing was reported,
// in which case no event is due. A zero becomes null, except that a zero Input
// or Output is a real count when the other of the two is not zero.
func (t Tokens) Payload() map[string]any {
	if t == (Tokens{}) {
		return nil
	}
	known := func(n int64, reported bool) any {
		if !reported {
			return nil
		}
		return n
	}
	counted := t.Input != 0 || t.Output != 0
	return map[string]any{
		"input_tokens":     known(t.Input, counted),
		"output_tokens":    known(t.Output, counted),
		"cache_hit_tokens": known(t.CacheHit, t.CacheHit != 0),
		"total_tokens":     known(t.Total, t.Total != 0),
	}
}

func checkPayload(name string, payload map[string]any) error {
	switch name {
	case Usage:
		return checkUsage(payload)
	case Result:
		return checkWord(payload, "status")
	case Terminal:
		return checkWord(payload, "state")
	case Interrupt:
		return checkInterrupt(payload)
	case Contract:
		return checkContract(payload)
	}
	return nil
}

// checkWord checks that a member is one of words or, given none, any text.
func checkWord(payload map[string]any, key string, words ...string) error {
	switch word := shape.Text(payload[key]); {
	case words != nil && !slices.Contains(words, word):
		return shape.Want("/payload/"+key, "one of "+strings.Join(words, ", "), payload[key])
	case word == "":
		return shape.Want("/payload/"+key, "a non-empty string", payload[key])
	}
	return nil
}

func checkUsage(payload map[string]any) error {
	if _, err := shape.Object(payload, "/payload", usageKeys, 0); err != nil {
		return err
	}
	known := false
	for _, key := range usageKeys {
		switch count, ok := payload[key]; {
		case !ok:
			return shape.Missing("/payload/" + key)
		case shape.IsCount(count):
			known = true
		case shape.Plain(count) != nil:
			return shape.Want("/payload/"+key, "an integer from 0, or null", count)
		}
	}
	if !known {
		return canon.Errorf("/payload", "every count is null; write no usage event instead")
	}
	return nil
}

func checkInterrupt(payload map[string]any) error {
	if _, err := shape.Object(payload, "/payload", interruptKeys, 3); err != nil {
		return err
	}
	if id := payload["interrupt_id"]; !isID(id) {
		return shape.Want("/payload/interrupt_id", idRule, id)
	}
	if kind := payload["kind"]; !shape.IsName(shape.Text(kind)) {
		return shape.Want("/payload/kind", shape.NameRule, kind)
	}
	if err := checkWord(payload, "phase", PhaseRequested, PhaseResolved, PhaseRejected, PhaseExpired); err != nil {
		return err
	}
	if at, ok := payload["expires_at"]; ok {
		if err := checkTimestamp(at, "/payload/expires_at"); err != nil {
			return err
		}
	}
	if n, ok := payload["continuation_no"]; ok && !shape.IsCount(n) {
		return shape.Want("/payload/continuation_no", "an integer from 0", n)
	}
	return nil
}

func checkContract(payload map[string]any) error {
	if _, err := shape.Object(payload, "/payload", contractKeys, 3); err != nil {
		return err
	}
	if artifact := payload["artifact"]; !isID(artifact) {
		return shape.Want("/payload/artifact", idRule, artifact)
	}
	if err := checkWord(payload, "kind", "schema", "opaque-file"); err != nil {
		return err
	}
	if err := checkWord(payload, "verdict", "satisfied", "violated", "missing"); err != nil {
		return err
	}
	schema, violated := shape.Text(payload["kind"]) == "schema", shape.Text(payload["verdict"]) == "violated"
	digest, hasDigest := payload["schema_digest"]
	count, hasCount := payload["error_count"]
	switch {
	case violated && !schema:
		return canon.Errorf("/payload/verdict", "only an artifact of kind schema can be violated")
	case hasDigest != schema:
		return canon.Errorf("/payload/schema_digest", "must be present exactly when kind is schema")
	case hasDigest && !isDigest(shape.Text(digest)):
		return shape.Want("/payload/schema_digest", "64 lowercase hex digits", digest)
	case hasCount != violated:
		return canon.Errorf("/payload/error_count", "must be present exactly when verdict is violated")
	case hasCount && !isPositive(count):
		return shape.Want("/payload/error_count", "an integer from 1", count)
	}
	return nil
}

func isDigest(s string) bool { return len(s) == 64 && strings.Trim(s, "0123456789abcdef") == "" }

func isPositive(v any) bool {
	n, fits := shape.Int64(v)
	return shape.IsCount(v) && (n > 0 || !fits)
}
