// Package secret is the port to a store of credentials, and the references
// that stand for credentials in configuration.
package secret

import (
	"context"
	"errors"
)

var (
	// ErrNotFound means that the store has nothing under the account.
	ErrNotFound = errors.New("no credential is stored under that account")
	// ErrUnavailable means that the store is absent, locked or silent.
	ErrUnavailable = errors.New("the credential store is unavailable")
)

// Store keeps credentials by account name. It is safe for concurrent use.
//
// Every method returns once ctx ends. No error holds a value, nor an account
// name, which may be a key pasted in the wrong place.
type Store interface {
	// Get returns the value as it was set, or [ErrNotFound].
	Get(ctx context.Context, account string) (string, error)
	// Set stores a value in place of any other. It refuses an empty value, and
	// an account that fails [CheckAccount].
	Set(ctx context.Context, account, value string) error
	// Delete removes the value, or returns [ErrNotFound].
	Delete(ctx context.Context, account string) error
}
