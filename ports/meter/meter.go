// Package meter is the port to what the front door stores: its keys, how much of
// each key's limits is taken, and a record of every request.
package meter

import (
	"context"
	"errors"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Store is safe for concurrent use, by several processes too. What a method
// wrote before it returned nil survives a power cut. Times are kept to the
// microsecond, and come back in UTC. Every string is valid UTF-8 without NUL.
type Store interface {
	// AddKey stores a key. A name or hash that any key has had is [ErrKeyExists].
	AddKey(ctx context.Context, key Key) error
	// RevokeKey marks a key as revoked, unless it already is. An unknown name is [ErrNoKey].
	RevokeKey(ctx context.Context, name string, at time.Time) error
	// Keys returns all keys, revoked ones too, by name in byte order.
	Keys(ctx context.Context) ([]Key, error)

	// Draw takes from an allowance as much as is left of it, up to Most, or
	// nothing if less than Least is left. It also returns what is left after
	// that, which may be negative. Concurrent draws never exceed Limit together.
	Draw(ctx context.Context, d Draw) (taken, left int64, err error)
	// Record commits the whole batch or none of it. It ignores one whose Seq is
	// not above the last that it took from that Writer, so a batch whose fate is
	// unknown can be sent again.
	Record(ctx context.Context, b Batch) error

	// Usage sums the requests by UTC day, key and model, in that order. It starts
	// with the whole of the day that since falls in.
	Usage(ctx context.Context, since time.Time) ([]Line, error)
	// Charges does the same for what runs were charged. Its lines have no Key and
	// count no requests, and what is still reserved counts as held.
	Charges(ctx context.Context, since time.Time) ([]Line, error)
}

// The errors on which callers branch.
var (
	ErrKeyExists = errors.New("a key with this name exists")
	ErrNoKey     = errors.New("no such key")
)

// Key is one caller's right to use the front door.
type Key struct {
	Name string
	// Hash is the SHA-256 of the secret, which is never stored.
	Hash [32]byte
	// Groups are the groups that it may use. Nil allows all.
	Groups []string
	// RequestsPerMinute and TokensPerMinute are zero for no limit.
	RequestsPerMinute, TokensPerMinute int64
	// Cap limits what it may spend in each Period, or is [money.Unlimited].
	Cap    money.USD
	Period Period

	CreatedAt time.Time
	// RevokedAt is zero while the key is good.
	RevokedAt time.Time
}

// Period is how often a cap starts afresh, in UTC. The values are a stored format.
type Period string

// The periods.
const (
	Daily   Period = "daily"
	Monthly Period = "monthly"
	Total   Period = "total"
)

// Measure is what an allowance counts. The values are a stored format.
type Measure string

// The measures.
const (
	Money    Measure = "money" // In nano-dollars.
	Requests Measure = "requests"
	Tokens   Measure = "tokens"
)

// Allowance names one key's count of one measure in one span of time. Each window
// starts from zero, and draws may come for any, since clocks differ and are put right.
// A store may forget a window once hundreds of later ones have been drawn from.
type Allowance struct {
	Key     string
	Measure Measure
	// Window numbers the span, and grows with time.
	Window int64
}

// Draw asks for a block of an allowance, which the caller then spends from memory.
type Draw struct {
	Allowance
	// Limit is the size of the whole allowance.
	Limit int64
	// Least is above zero, and Most is not below it.
	Least, Most int64
}

// Refund gives back part of a block, or with a negative Amount takes what was
// used beyond one.
type Refund struct {
	Allowance
	Amount int64
}

// Batch is what one front door commits at once.
type Batch struct {
	// Writer names the process, and Seq, from 1, grows with each of its batches.
	Writer   string
	Seq      int64
	Requests []Request
	Refunds  []Refund
}

// Request is the record of one request. It holds none of the content.
type Request struct {
	At time.Time
	// Key is the key's name, Group what the client asked for, and Model the id
	// of the last entry that was tried. The last two may be empty.
	Key, Group, Model string
	// Status is the HTTP status of the answer.
	Status int
	// Failure is the kind of error, or empty for a request that succeeded.
	Failure llm.ErrorKind
	Latency time.Duration
	// Usage holds token counts only.
	Usage llm.Usage
	// Spent is known to have been billed, and Held may have been.
	Spent, Held money.USD
}

// Line is a day's total for one key and model.
type Line struct {
	// Day is a date in UTC, such as 2027-01-05.
	Day        string
	Key, Model string
	// Requests counts all, and Failed those that have a Failure.
	Requests, Failed int64
	Usage            llm.Usage
	Spent, Held      money.USD
}
