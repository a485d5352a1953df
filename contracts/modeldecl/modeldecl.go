// Package modeldecl parses a model declaration: the registry ids that may do
// some work, in order of preference. It checks the shape and reads no registry.
//
// It takes values as YAML and JSON decoders give them: a string, or a []any or
// []string, and for [ParseEntries] also map[string]any.
package modeldecl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/llm-kit-go/llm-kit/contracts/internal/shape"
)

// Entry is one declared model.
type Entry struct {
	ID string
	// Effort is one of [Efforts], or empty if none was stated.
	Effort string
}

// Efforts returns the efforts that an entry may state, lowest first.
func Efforts() []string { return []string{"low", "medium", "high", "xhigh", "max"} }

// IsCore reports whether id is reserved for the Claude harness.
func IsCore(id string) bool {
	return slices.Contains([]string{"fable", "opus", "sonnet", "haiku"}, trim(id))
}

// Whole is the [Error.Index] of a fault that is in no one entry.
const Whole = -1

// Error is the first fault in a declaration.
type Error struct {
	// Index is the entry's position, from 0, or [Whole].
	Index  int
	Reason string
}

func (e *Error) Error() string {
	if e.Index == Whole {
		return "invalid model list: " + e.Reason
	}
	return fmt.Sprintf("invalid model list: entry %d: %s", e.Index+1, e.Reason)
}

// Parse reads the plain form, one id or a list of ids, and returns them trimmed.
// It refuses mappings, so that a caller with no use for an effort never drops one.
func Parse(v any) ([]string, error) {
	entries, err := parse(v, plainEntry)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return ids, nil
}

// Split reads ids that are separated by commas, as on a command line. Nowhere
// else does a comma separate ids.
func Split(list string) ([]string, error) { return Parse(strings.Split(list, ",")) }

// ParseEntries reads the form in which {id, effort} may stand for any id.
func ParseEntries(v any) ([]Entry, error) {
	if mapping, ok := v.(map[string]any); ok {
		v = []any{mapping}
	}
	return parse(v, anyEntry)
}

func parse(v any, read func(any) (Entry, error)) ([]Entry, error) {
	var items []any
	switch v := v.(type) {
	case string:
		e, err := read(v)
		if err != nil {
			return nil, &Error{Whole, err.Error()}
		}
		return []Entry{e}, nil
	case []string:
		for _, id := range v {
			items = append(items, id)
		}
	case []any:
		items = v
	default:
		return nil, &Error{Whole, "must be an id or a list of ids, not " + shape.Describe(v)}
	}
	if len(items) == 0 {
		return nil, &Error{Whole, "must name at least one model"}
	}

	entries := make([]Entry, len(items))
	seen := make(map[string]bool, len(items))
	for i, item := range items {
		e, err := read(item)
		if err != nil {
			return nil, &Error{i, err.Error()}
		}
		if seen[e.ID] {
			return nil, &Error{i, fmt.Sprintf("%q is listed twice", e.ID)}
		}
		entries[i], seen[e.ID] = e, true
	}
	return entries, nil
}

func plainEntry(v any) (Entry, error) {
	id, ok := v.(string)
	if !ok {
		return Entry{}, errors.New("an id must be a string, not " + shape.Describe(v))
	}
	if id = trim(id); id == "" {
		return Entry{}, errors.New("an id must not be blank")
	}
	return Entry{ID: id}, nil
}

func anyEntry(v any) (Entry, error) {
	if _, ok := v.(map[string]any); !ok {
		return plainEntry(v)
	}
	mapping, err := shape.Object(v, "", []string{"id", "effort"}, 1)
	if err != nil {
		return Entry{}, err
	}
	e, err := plainEntry(mapping["id"])
	if err != nil {
		return Entry{}, err
	}
	effort := mapping["effort"]
	if e.Effort, _ = effort.(string); effort != nil && !slices.Contains(Efforts(), e.Effort) {
		return Entry{}, shape.Want("/effort", "one of "+strings.Join(Efforts(), ", "), effort)
	}
	return e, nil
}

// trim also drops the separators U+001C to U+001F, which the contract counts as space.
func trim(id string) string {
	return strings.TrimFunc(id, func(r rune) bool { return unicode.IsSpace(r) || 0x1C <= r && r <= 0x1F })
}
