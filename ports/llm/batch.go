package llm

import (
	"context"
	"errors"
	"iter"
	"time"
)

// Batcher is a model's batch API, which answers many requests within a day at
// half the price. It is safe for concurrent use, never retries, and fails with
// an [*Error].
type Batcher interface {
	// Submit sends the requests as one batch, and returns the provider's id for
	// it. Unless the error is Unbilled, the batch may exist all the same.
	Submit(ctx context.Context, tag string, requests []Request) (id string, err error)
	// Find returns the id of a batch whose Submit gave no answer, or "" if there
	// is none. It fails with [ErrUndecided] while it cannot tell.
	Find(ctx context.Context, tag string, size int, submitted time.Time) (id string, err error)
	// Ended reports whether the batch has all the results that it will have.
	Ended(ctx context.Context, id string) (bool, error)
	// Results yields the results of a batch that has ended, in any order.
	Results(ctx context.Context, id string) iter.Seq2[BatchResult, error]
	// Cancel asks for the batch to end early. What is done by then is billed.
	Cancel(ctx context.Context, id string) error
}

// ErrUndecided means that a batch which may be the one sought has not ended.
var ErrUndecided = errors.New("the provider cannot yet say whether it has the batch")

// TheRest is the index of a result that stands for every request without one of its own.
const TheRest = -1

// BatchResult is how one request of a batch ended: with a Response, or an Err.
type BatchResult struct {
	// Index is the request's place in its batch, or [TheRest].
	Index    int
	Response *Response
	Err      *Error
}
