// Package redact removes secrets from events, logs, errors and evidence.
//
// It knows a secret in two ways: by value, once told of it, and by shape or
// setting. The first is certain and the second is a judgement, so redact what is
// shown or kept as a record, never data that the program reads back.
package redact

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Mask is what stands in place of a secret.
const Mask = "[REDACTED]"

const (
	// minKey is the length from which a value is too long to be in a text by chance.
	minKey = 16
	// minValue is the length below which masking a value would only garble text.
	minValue = 4
)

// Redactor removes secrets. It is safe for concurrent use, and its zero value
// is ready to use.
type Redactor struct {
	mu     sync.RWMutex
	values []known // Append only, so a copy of the slice stays valid.
}

// known is one way of writing a credential.
type known struct {
	text string
	long bool
}

// New returns a redactor that knows no values yet.
func New() *Redactor { return &Redactor{} }

// Add makes credential values known, along with their JSON and URL encodings.
// It ignores values under 4 bytes, and stand-ins for a key such as "dummy".
func (r *Redactor) Add(values ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range values {
		value = strings.TrimSpace(value)
		long := len(value) >= minKey
		if len(value) < minValue || isStandIn(value) || slices.Contains(r.values, known{value, long}) {
			continue
		}
		for _, form := range encodings(value) {
			r.values = append(r.values, known{form, long})
		}
	}
}

// String returns s with every secret masked. It takes time linear in len(s).
func (r *Redactor) String(s string) string { return mask(s, r.find(scan(s), s, true)) }

// Known masks only the added values of 16 bytes or more, and leaves every other
// byte as it is. It is for a model's answers, which may rightly hold what looks
// like a secret.
func (r *Redactor) Known(s string) string { return mask(s, r.find(nil, s, false)) }

// Error returns err with a redacted message. errors.Is and errors.As see
// through it, and what errors.As finds is not redacted.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	if clean := r.String(message); clean != message {
		return &redactedError{clean, err}
	}
	return err
}

type redactedError struct {
	message string
	cause   error
}

func (e *redactedError) Error() string { return e.message }
func (e *redactedError) Unwrap() error { return e.cause }

// find appends the places of known values in s. A short one counts only as a whole word.
func (r *Redactor) find(spans []span, s string, short bool) []span {
	r.mu.RLock()
	values := r.values
	r.mu.RUnlock()
	for _, v := range values {
		for from := 0; v.long || short; {
			i := strings.Index(s[from:], v.text)
			if i < 0 {
				break
			}
			start := from + i
			from = start + len(v.text)
			if v.long || startsWord(s, start) && !isAlnum(at(s, from)) {
				spans = append(spans, span{start, from})
			}
		}
	}
	return spans
}

// startsWord allows for the letters that end an escape, as in \n or %3D.
func startsWord(s string, i int) bool {
	for back := 2; back <= min(i, maxEscape); back++ {
		if escapeLen(s[i-back:]) == back {
			return true
		}
	}
	return !isAlnum(at(s, i-1))
}

// encodings returns the distinct ways in which value may be written.
func encodings(value string) []string {
	forms := []string{value, url.QueryEscape(value), url.PathEscape(value), url.User(value).String()}
	for _, html := range []bool{false, true} {
		var b strings.Builder
		encoder := json.NewEncoder(&b)
		encoder.SetEscapeHTML(html)
		_ = encoder.Encode(value) // A string always encodes.
		escaped := b.String()[1 : b.Len()-len("\"\n")]
		forms = append(forms, escaped, strings.ReplaceAll(escaped, "/", `\/`))
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// isStandIn reports whether value is what people set where no key is needed, or
// a default that is also an everyday word.
func isStandIn(value string) bool {
	bare := strings.NewReplacer("-", "", "_", "", " ", "", "<", "", ">", "").Replace(strings.ToLower(value))
	switch bare {
	case "dummy", "dummykey", "placeholder", "empty", "none", "null", "unused", "anything", "test", "local",
		"nokey", "noauth", "notneeded", "notrequired", "nokeyneeded", "nokeyrequired", "sknokeyrequired",
		"apikey", "yourapikey", "yourapikeyhere", "password", "postgres",
		"ollama", "lmstudio", "vllm", "llama.cpp", "llamacpp":
		return true
	}
	// An example file's placeholder, which a model may rightly write into another.
	words := strings.TrimPrefix(bare, "sk")
	if strings.Trim(words, "abcdefghijklmnopqrstuvwxyz") != "" {
		return false
	}
	return strings.Trim(words, "x") == "" || strings.HasPrefix(words, "notneeded") ||
		strings.HasPrefix(words, "your") && slices.ContainsFunc([]string{"key", "token", "here"}, func(end string) bool { return strings.HasSuffix(words, end) })
}

// span is the place of a secret.
type span struct{ start, end int }

// mask replaces spans, which may overlap. All are found in the original text,
// so that masking one cannot hide another.
func mask(s string, spans []span) string {
	if len(spans) == 0 {
		return s
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var b strings.Builder
	b.Grow(len(s))
	done := 0
	for i, secret := range spans {
		if i == 0 || secret.start > done {
			b.WriteString(s[done:secret.start])
			b.WriteString(Mask)
		}
		done = max(done, secret.end)
	}
	b.WriteString(s[done:])
	return b.String()
}
