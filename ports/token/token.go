// Package token is the port to the stored tokens of the HTTP API. They are kept
// apart from the front door's keys, so that neither can pass for the other.
package token

import (
	"context"
	"errors"
	"time"
)

// Store is safe for concurrent use, by several processes too. Times are kept to
// the microsecond, and come back in UTC.
type Store interface {
	// AddToken stores a token. A name or hash that any token has had is [ErrExists],
	// so a name on a decision always means one token.
	AddToken(ctx context.Context, t Token) error
	// RevokeToken marks a token as revoked, unless it already is. An unknown name is [ErrUnknown].
	RevokeToken(ctx context.Context, name string, at time.Time) error
	// Token returns the token with this hash, revoked or not, or [ErrUnknown].
	Token(ctx context.Context, hash [32]byte) (Token, error)
	// Tokens returns all tokens, revoked ones too, by name in byte order.
	Tokens(ctx context.Context) ([]Token, error)
}

// The errors on which callers branch.
var (
	ErrExists  = errors.New("a token with this name exists")
	ErrUnknown = errors.New("no such token")
)

// Token is one caller's right to use the API.
type Token struct {
	Name string
	// Hash is the SHA-256 of the secret, which is never stored.
	Hash      [32]byte
	Scopes    []Scope
	CreatedAt time.Time
	// RevokedAt is zero while the token is good.
	RevokedAt time.Time
}

// Scope is a kind of thing that a token may do. The values are a stored format.
type Scope string

// The scopes. None includes another.
const (
	Read    Scope = "read"    // See runs, with their answers, diffs and spend.
	Approve Scope = "approve" // Answer and reject the questions that runs ask.
	Run     Scope = "run"     // Start, resume and cancel work, and so run commands.
)
