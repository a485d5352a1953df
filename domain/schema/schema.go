// Package schema is the one JSON Schema validator: it compiles schemas, says
// what is wrong with a value in words that a model can act on, and repairs
// answers that are nearly JSON. It does no I/O, so a $ref stays in its document.
//
// It is built on github.com/google/jsonschema-go. That library stops at the
// first fault and does not say where in the value it is, so this package steps
// through the value and asks the library about each part.
package schema

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/subset"
)

// The limits of a schema and of a report. Schemas and values also nest at most
// [canon.MaxDepth] levels.
const (
	MaxBytes  = 1 << 20 // of a schema
	MaxFaults = 100     // reported for one value
)

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	raw    json.RawMessage
	digest string
	root   *node
}

// Compile compiles a schema of draft 2020-12, or of draft-07 if its $schema says
// so. Patterns are Go regular expressions, and "format" is not enforced.
func Compile(raw []byte) (*Schema, error) { return compile(raw, false) }

// CompileSubset compiles a schema that must stay within [subset.V1], as those
// of interrupts and output contracts must.
func CompileSubset(raw []byte) (*Schema, error) { return compile(raw, true) }

// For returns the schema of T's JSON form. A field is required unless it is
// omitempty or omitzero, and its `jsonschema` tag is its description.
func For[T any]() (*Schema, error) {
	found, ok := byType.Load(reflect.TypeFor[T]())
	if !ok {
		found, _ = byType.LoadOrStore(reflect.TypeFor[T](), sync.OnceValues(infer[T]))
	}
	once, _ := found.(func() (*Schema, error))
	return once()
}

// byType keeps what [For] has inferred, since each new agent asks for the same tools' schemas.
var byType sync.Map

func infer[T any]() (*Schema, error) {
	inferred, err := jsonschema.For[T](nil)
	if err != nil {
		return nil, fmt.Errorf("infer schema: %w", err)
	}
	raw, err := json.Marshal(inferred)
	if err != nil {
		return nil, fmt.Errorf("infer schema: %w", err)
	}
	return Compile(raw)
}

// Raw returns the schema as it was given, which must not be changed. The order
// of its properties matters: it is the order in which a model writes them.
func (s *Schema) Raw() json.RawMessage { return s.raw }

// Digest returns the SHA-256 of the schema's canonical form, in lowercase hex.
func (s *Schema) Digest() string { return s.digest }

// Fault is one way in which a value fails a schema.
type Fault struct {
	// Pointer is the place in the value. For "required" and
	// "additionalProperties" it is that of the missing or extra member.
	Pointer string `json:"pointer"`
	// Keyword is the schema's keyword, or [NotJSON].
	Keyword string `json:"keyword"`
	// Message is a whole sentence that names the place.
	Message string `json:"message"`
}

// NotJSON is the keyword of the only fault in a text that [canon.Decode] refuses.
const NotJSON = "json"

// Validate returns the faults in a JSON text, at most [MaxFaults] of them, sorted
// by pointer and keyword with no pair repeated. It returns nil for a valid text.
func (s *Schema) Validate(text []byte) []Fault {
	v, err := canon.Decode(text)
	if err != nil {
		return []Fault{{Keyword: NotJSON, Message: fmt.Sprintf("The text cannot be read (%v).", err)}}
	}
	return faults(s.root, native(v))
}

// Check is [Schema.Validate] for callers that want an error, which is an [*Error].
func (s *Schema) Check(text []byte) error {
	if faults := s.Validate(text); faults != nil {
		return &Error{faults}
	}
	return nil
}

// CheckSubset compiles a subset schema and checks text against it. It serves as
// the validator of an interrupt.
func CheckSubset(schema, text []byte) error {
	s, err := CompileSubset(schema)
	if err != nil {
		return err
	}
	return s.Check(text)
}

// Error is a value's failure to satisfy a schema.
type Error struct{ Faults []Fault }

// Error returns the first few messages.
func (e *Error) Error() string {
	const most = 10
	var messages []string
	for _, f := range e.Faults[:min(most, len(e.Faults))] {
		messages = append(messages, f.Message)
	}
	if len(e.Faults) > most {
		messages = append(messages, "There are more faults.")
	}
	return strings.Join(messages, " ")
}

func compile(raw []byte, inSubset bool) (*Schema, error) {
	if len(raw) > MaxBytes {
		return nil, fmt.Errorf("invalid schema: it is %d bytes; the limit is %d", len(raw), MaxBytes)
	}
	doc, err := canon.Decode(raw)
	if err == nil && inSubset {
		err = subset.Check(doc)
	}
	s := &Schema{raw: append(json.RawMessage(nil), raw...)}
	if err == nil {
		s.root, err = build(doc, s.raw, inSubset)
	}
	if err == nil {
		s.digest, err = canon.Digest(doc)
	}
	if err != nil {
		return nil, fmt.Errorf("invalid schema: %w", err)
	}
	return s, nil
}
