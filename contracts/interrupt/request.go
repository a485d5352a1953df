package interrupt

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/internal/shape"
	"github.com/llm-kit-go/llm-kit/contracts/subset"
)

// The schema literals of a request. Both name the same shape.
const (
	JobRequestV1 = "job-kit.interrupt-request/v1"     // Asked by jobs.
	RequestV1    = "plugins-kit.interrupt-request/v1" // Asked by pipelines.
)

// Request is a typed question from running work. Its JSON form is the request
// document.
type Request struct {
	Schema string `json:"schema"`
	// Kind names the sort of question, such as "sign-off".
	Kind string `json:"kind"`
	// RequestSchema is the JSON Schema, within [subset.V1], that an answer must satisfy.
	RequestSchema json.RawMessage `json:"request_schema"`
	// Payload is the JSON object that is shown to the person.
	Payload json.RawMessage `json:"payload"`
	// ExpiresInSeconds is how long the question stays open. Zero means for ever.
	ExpiresInSeconds int64 `json:"expires_in_s,omitempty"`
}

// ParseRequest reads a request document whose schema literal is one of accepted.
// The JSON fields of the result are canonical. A fault wraps [ErrRequest] and a
// [*canon.Error].
func ParseRequest(data []byte, accepted ...string) (Request, error) {
	r, err := parseRequest(data, accepted)
	if err != nil {
		return Request{}, fmt.Errorf("%w: %w", ErrRequest, err)
	}
	return r, nil
}

// Validate checks a request that was built in Go as [ParseRequest] would.
func (r Request) Validate(accepted ...string) error {
	data, err := canon.Marshal(r)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRequest, err)
	}
	_, err = ParseRequest(data, accepted...)
	return err
}

func parseRequest(data []byte, accepted []string) (Request, error) {
	if len(data) > MaxRequestBytes {
		return Request{}, canon.Errorf("", "is %d bytes; the limit is %d", len(data), MaxRequestBytes)
	}
	v, err := canon.Decode(data)
	if err != nil {
		return Request{}, err
	}
	doc, err := shape.Object(v, "", []string{"schema", "kind", "request_schema", "payload", "expires_in_s"}, 4)
	if err != nil {
		return Request{}, err
	}

	r := Request{Schema: shape.Text(doc["schema"]), Kind: shape.Text(doc["kind"])}
	r.ExpiresInSeconds, _ = shape.Int64(doc["expires_in_s"])
	_, payloadIsObject := doc["payload"].(map[string]any)
	switch {
	case !slices.Contains(accepted, r.Schema):
		return r, shape.Want("/schema", strings.Join(accepted, " or "), doc["schema"])
	case !shape.IsName(r.Kind) || len(r.Kind) > MaxKindLength:
		return r, shape.Want("/kind", fmt.Sprintf("at most %d %s", MaxKindLength, shape.NameRule), doc["kind"])
	case !payloadIsObject:
		return r, shape.Want("/payload", "an object", doc["payload"])
	case doc["expires_in_s"] != nil && (r.ExpiresInSeconds < 1 || r.ExpiresInSeconds > math.MaxInt32):
		return r, shape.Want("/expires_in_s", "an integer from 1 to 2147483647", doc["expires_in_s"])
	}
	if fault, ok := errors.AsType[*canon.Error](subset.Check(doc["request_schema"])); ok {
		fault.Pointer = "/request_schema" + fault.Pointer
		return r, fault
	}
	if r.RequestSchema, err = canon.Marshal(doc["request_schema"]); err != nil {
		return r, err
	}
	r.Payload, err = canon.Marshal(doc["payload"])
	return r, err
}
