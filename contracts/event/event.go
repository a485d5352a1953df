// Package event is the envelope in which every part of llm-kit records what
// running work did, with the rules for a stream of them and its JSONL file.
//
// Every fault is an [*Error] that names the JSON pointer of the first problem.
package event

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/internal/shape"
)

// The revisions of the envelope. Each includes the names of those before it.
const (
	V1 = "plugins-kit.execution-event/v1"
	V2 = "plugins-kit.execution-event/v2" // Adds [Interrupt].
	V3 = "plugins-kit.execution-event/v3" // Adds [Contract].
)

// The core event names. Any other is an extension, named "<plugin>:<name>".
const (
	DispatchSelected = "dispatch-selected" // An attempt has its model.
	CallStarted      = "call-started"      // An attempt may spend from here on.
	Usage            = "usage"             // An attempt's tokens: see [Tokens].
	Result           = "result"            // An attempt ended. The payload needs "status".
	Terminal         = "terminal"          // A unit or the run ended. The payload needs "state".
	Interrupt        = "interrupt"         // An attempt's question opened or closed.
	Contract         = "contract"          // One of a unit's artifacts was judged.
)

// The values of "phase" in an [Interrupt] payload.
const (
	PhaseRequested = "requested"
	PhaseResolved  = "resolved"
	PhaseRejected  = "rejected"
	PhaseExpired   = "expired"
)

// The limits on one event.
const (
	MaxIDLength     = 200     // code points in an id
	MaxPayloadBytes = 16384   // bytes of the payload in canonical form
	MaxBytes        = 1 << 20 // bytes of the whole event
)

// Event is one fact about running work.
type Event struct {
	// Schema is the revision. Empty means the oldest one that has Name.
	Schema string
	// Seq orders the events of one plugin, run and unit. Gaps are allowed.
	Seq      int64
	Identity Identity
	Name     string
	// At is for people to read. It never decides the order.
	At     Timestamp
	Source Source
	// Payload holds metadata, never prompts or answers, as values that
	// [canon.Marshal] takes. Nil means empty. [Parse] gives numbers as json.Number.
	Payload map[string]any
}

// Identity is the work that an event is about. An empty field is absent.
type Identity struct {
	RunID     string // Required.
	UnitID    string
	AttemptID string // Needs UnitID.
}

// Source is who wrote an event. An empty field is absent.
type Source struct {
	Plugin  string // Required.
	Adapter string
	Model   string
}

// Validate returns the first fault in e, or nil.
func (e Event) Validate() error {
	_, err := e.Marshal()
	return err
}

// Marshal validates e and returns it as canonical JSON, with no line end.
func (e Event) Marshal() ([]byte, error) {
	data, err := check(map[string]any{
		"schema":   cmp.Or(e.Schema, since(e.Name), V1),
		"seq":      e.Seq,
		"identity": present(identityKeys, e.Identity.RunID, e.Identity.UnitID, e.Identity.AttemptID),
		"event":    e.Name,
		"at":       string(e.At),
		"source":   present(sourceKeys, e.Source.Plugin, e.Source.Adapter, e.Source.Model),
		"payload":  e.Payload,
	})
	if err != nil {
		return nil, asError(err)
	}
	return data, nil
}

// present pairs keys with values, leaving out the empty ones.
func present(keys []string, values ...string) map[string]any {
	members := make(map[string]any, len(keys))
	for i, value := range values {
		if value != "" {
			members[keys[i]] = value
		}
	}
	return members
}

// Parse reads and validates one event. The JSON need not be canonical.
func Parse(data []byte) (Event, error) {
	if len(data) > MaxBytes {
		return Event{}, tooLarge()
	}
	v, err := canon.Decode(data)
	if err != nil {
		return Event{}, asError(err)
	}
	doc, err := shape.Object(v, "", envelopeKeys, len(envelopeKeys))
	if err == nil {
		_, err = check(doc)
	}
	if unknown, ok := errors.AsType[*shape.UnknownKeyError](err); ok {
		unknown.Key = firstUnknown(data, unknown)
	}
	if err != nil {
		return Event{}, asError(err)
	}
	text := shape.Text
	seq, _ := shape.Int64(doc["seq"])
	identity, _ := doc["identity"].(map[string]any)
	source, _ := doc["source"].(map[string]any)
	payload, _ := doc["payload"].(map[string]any)
	return Event{
		Schema:   text(doc["schema"]),
		Seq:      seq,
		Identity: Identity{text(identity["run_id"]), text(identity["unit_id"]), text(identity["attempt_id"])},
		Name:     text(doc["event"]),
		At:       Timestamp(text(doc["at"])),
		Source:   Source{text(source["plugin"]), text(source["adapter"]), text(source["model"])},
		Payload:  payload,
	}, nil
}

// firstUnknown returns the unknown key that comes first in the text, which is the
// one that the contract names. Only an event and its members have closed keys.
func firstUnknown(data []byte, fault *shape.UnknownKeyError) string {
	object := data
	for key, value := range canon.Members(data) {
		if canon.Child("", key) == fault.Object {
			object = value
		}
	}
	for key := range canon.Members(object) {
		if !slices.Contains(fault.Allowed, key) {
			return key
		}
	}
	return fault.Key
}

// MarshalJSON is [Event.Marshal], for encoding/json.
func (e Event) MarshalJSON() ([]byte, error) { return e.Marshal() }

// UnmarshalJSON is [Parse], for encoding/json.
func (e *Event) UnmarshalJSON(data []byte) (err error) {
	*e, err = Parse(data)
	return err
}

// Timestamp is a UTC time as events spell it: 2027-01-05T08:00:00Z, with three
// to six decimals or none. It is text so that a parsed event keeps its bytes.
type Timestamp string

const wholeSeconds = "2006-01-02T15:04:05"

// At returns t, cut to the microsecond.
func At(t time.Time) Timestamp {
	if t.Nanosecond() < int(time.Microsecond) {
		return Timestamp(t.UTC().Format(wholeSeconds + "Z"))
	}
	return Timestamp(t.UTC().Format(wholeSeconds + ".000000Z"))
}

// Time returns the time that ts names, and whether ts is well formed.
func (ts Timestamp) Time() (time.Time, bool) {
	// time.Parse alone would take any offset or fraction, a comma and a one-digit hour.
	const point = len(wholeSeconds)
	n := len(ts)
	if n != point+1 && (n < point+5 || n > point+8 || ts[point] != '.') || ts[n-1] != 'Z' {
		return time.Time{}, false
	}
	t, err := time.Parse(time.RFC3339, string(ts))
	return t, err == nil && t.Year() > 0
}

// Error is the first fault in an event, a stream or a file.
type Error struct {
	// Pointer is the place, such as "/seq". It is "/3/seq" for a fault that is
	// found by checking a stream, and empty for the event as a whole.
	Pointer string
	// Line is the line of the file, from 1. It is 0 when no file was read.
	Line   int
	Reason string
}

func (e *Error) Error() string {
	fault := canon.Error{Pointer: e.Pointer, Reason: e.Reason}
	if e.Line > 0 {
		return fmt.Sprintf("invalid event on line %d: %s", e.Line, fault.Error())
	}
	return "invalid event: " + fault.Error()
}

func asError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*canon.Error](err); ok {
		return &Error{Pointer: e.Pointer, Reason: e.Reason}
	}
	return &Error{Reason: err.Error()}
}

func tooLarge() *Error {
	return &Error{Reason: fmt.Sprintf("larger than %d bytes", MaxBytes)}
}
