// Package wire holds what the dialects share: writing a request from cached
// pieces, assembling a reply, counting tokens and classifying failures. Each
// dialect is a subpackage that implements [Codec]. None of them opens a connection.
package wire

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Codec speaks one dialect to one endpoint. It is safe for concurrent use.
type Codec interface {
	// Path is where a request is posted, relative to the base URL.
	Path(stream bool) string
	// Append appends the body of req to dst. Its error is an [*llm.Error].
	Append(dst []byte, req llm.Request) ([]byte, error)
	// NewDecoder returns a decoder for one reply, to be run by [Decode].
	NewDecoder() Decoder
}

// Decoder turns the JSON of one reply into calls on its [Reply].
type Decoder interface {
	// Event takes the data of the next event of a stream.
	Event(data []byte) error
	// Whole takes a reply that came in one piece.
	Whole(body []byte) error
	// Reply returns what has been decoded so far.
	Reply() *Reply
}

// Origin names the service, account and model that reasoning state came from.
// It is a digest, so that stored messages hold neither the key nor the host.
type Origin string

// OriginOf returns the origin of the state in replies from an endpoint.
func OriginOf(ep llm.Endpoint) Origin {
	identity := fmt.Sprintf("%q %q %q", strings.TrimRight(ep.BaseURL, "/"), ep.Key, ep.Model)
	return Origin(string(ep.Dialect) + ":" + digest(identity))
}

// State decodes the state of p into v, and reports whether p has any from this origin.
func (o Origin) State(p llm.Part, v any) bool {
	return p.State != nil && p.State.Origin == string(o) && json.Unmarshal(p.State.Data, v) == nil
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:12])
}

const alphanumerics = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

// newCallID returns nine letters and digits, the only form that the strictest
// compatible servers take. Providers' own ids may be absent or repeat.
func newCallID() string {
	var id [9]byte
	_, _ = rand.Read(id[:]) // It never fails.
	for i, b := range id {
		id[i] = alphanumerics[int(b)%len(alphanumerics)]
	}
	return string(id[:])
}

// CallID returns id in a form that the dialects accept. An id from elsewhere
// that one would refuse becomes a digest, alike on a call and its result.
func CallID(id string) string {
	if id != "" && len(id) <= 40 && strings.Trim(id, alphanumerics+"_-") == "" {
		return id
	}
	return digest(id)
}

// Errorf returns a failure of the given kind.
func Errorf(kind llm.ErrorKind, format string, args ...any) *llm.Error {
	return &llm.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Unsendable returns the failure of a request that cannot be put in a dialect.
func Unsendable(format string, args ...any) *llm.Error {
	return &llm.Error{Kind: llm.BadRequest, Message: fmt.Sprintf(format, args...), Unbilled: true}
}
