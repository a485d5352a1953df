package llm

import (
	"fmt"
	"time"
)

// ErrorKind classifies a failed call. The values are a stored format.
type ErrorKind string

// Failures that adapters report.
const (
	Auth          ErrorKind = "auth"                // The key or login is missing or rejected.
	NoCredit      ErrorKind = "insufficient_credit" // The account is empty.
	Quota         ErrorKind = "quota"               // An allowance is spent until it resets.
	RateLimited   ErrorKind = "rate_limit"          // The caller is too fast.
	Backpressure  ErrorKind = "backpressure"        // A 429 or 503 that says the server is busy, or when to return.
	Server        ErrorKind = "server"              // Any other failure on the provider's side, 529 included.
	Unreachable   ErrorKind = "unreachable"         // No connection was made.
	Timeout       ErrorKind = "timeout"             // The first byte, or the next one, came too late.
	Truncated     ErrorKind = "truncated"           // The reply broke off.
	Malformed     ErrorKind = "malformed"           // The reply is not in the dialect, or is over a limit.
	BadRequest    ErrorKind = "bad_request"         // This request will never be served here.
	ContextLength ErrorKind = "context_length"      // The request does not fit the model's window.
	Cancelled     ErrorKind = "cancelled"           // The caller's context ended.
)

// Verdicts on a reply that arrived whole but is no answer.
const (
	CutOff  ErrorKind = "cut_off"        // The output cap ended it.
	Refused ErrorKind = "refused"        // The model or a filter declined.
	Empty   ErrorKind = "empty"          // It has neither text nor tool calls.
	Invalid ErrorKind = "invalid_output" // It does not satisfy the output schema.
)

// Error is a failed call. Adapters classify it, and the domain decides what follows.
type Error struct {
	Kind ErrorKind `json:"kind"`
	// Message is the provider's explanation or ours. It names no host.
	Message string `json:"message"`
	// Status is the HTTP status, or the code of an error inside a 200 reply.
	Status int `json:"status,omitempty"`
	// RetryAfter is how long the provider asked us to stay away, if it did.
	RetryAfter time.Duration `json:"retry_after,omitempty"`
	// Unbilled means that the call surely cost nothing: it was never sent, or
	// the provider turned it away. When in doubt it is false.
	Unbilled bool `json:"unbilled,omitempty"`
	// Metered means that a coding CLI said, before it failed, that it was paying by use.
	Metered bool `json:"-"`
	// Final means that another try would be of no use, whatever the kind: the
	// backend cannot be started, has had all its time, or has retried by itself.
	Final bool `json:"final,omitempty"`
	// Response is as much of the reply as arrived, with any usage. It may be nil.
	Response *Response `json:"response,omitempty"`
	// Err is the cause, such as the context's error. It is never shown or stored.
	Err error `json:"-"`
}

func (e *Error) Error() string {
	if e.Status != 0 {
		return fmt.Sprintf("%s (HTTP %d): %s", e.Kind, e.Status, e.Message)
	}
	return fmt.Sprintf("%s: %s", e.Kind, e.Message)
}

func (e *Error) Unwrap() error { return e.Err }
