// Package access issues the tokens of the HTTP API, and says who presents one.
package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/token"
)

// prefix lets a person, and a scanner for leaked secrets, tell what a token is.
const prefix = "llmk_api_"

const maxName = 64

// ErrDenied means that a secret is no token's, or a revoked one's.
var ErrDenied = errors.New("the token is unknown or has been revoked")

// Caller is who makes a request.
type Caller struct {
	// Name is what the caller's decisions are recorded under.
	Name   string        `json:"name"`
	Scopes []token.Scope `json:"scopes"`
}

// May reports whether the caller has a scope.
func (c Caller) May(scope token.Scope) bool { return slices.Contains(c.Scopes, scope) }

// AllScopes returns every scope.
func AllScopes() []token.Scope { return []token.Scope{token.Read, token.Approve, token.Run} }

// ParseScopes returns the named scopes, each once.
func ParseScopes(names []string) ([]token.Scope, error) {
	var known []string
	for _, scope := range AllScopes() {
		known = append(known, string(scope))
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown scope %q: %s", name, spell.Hint(name, known))
		}
	}
	if len(names) == 0 {
		return nil, errors.New("a token needs a scope: " + strings.Join(known, ", "))
	}
	return slices.DeleteFunc(AllScopes(), func(s token.Scope) bool { return !slices.Contains(names, string(s)) }), nil
}

// CheckName says why name cannot be that of a token or of a key, if it cannot.
func CheckName(name string) error {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-@"
	if name == "" || len(name) > maxName || strings.Trim(name, allowed) != "" {
		return fmt.Errorf("%q: a name is 1 to %d letters, digits and . _ @ -", name, maxName)
	}
	return nil
}

// NewSecret returns a secret that no one can guess.
func NewSecret() string { return prefix + rand.Text() }

// Hash returns the form in which a secret is kept. A secret is random and long,
// so a slow hash would add nothing.
func Hash(secret string) [32]byte { return sha256.Sum256([]byte(secret)) }

// Issue stores a new token, and returns its secret, which cannot be read again.
func Issue(ctx context.Context, tokens token.Store, name string, scopes []token.Scope) (secret string, err error) {
	if err := CheckName(name); err != nil {
		return "", err
	}
	secret = NewSecret()
	if err := tokens.AddToken(ctx, token.Token{Name: name, Hash: Hash(secret), Scopes: scopes, CreatedAt: time.Now()}); err != nil {
		return "", fmt.Errorf("token %s: %w", name, err)
	}
	return secret, nil
}

// Identify returns the caller whose secret this is, or [ErrDenied].
func Identify(ctx context.Context, tokens token.Store, secret string) (Caller, error) {
	t, err := tokens.Token(ctx, Hash(secret))
	if errors.Is(err, token.ErrUnknown) || !t.RevokedAt.IsZero() {
		return Caller{}, ErrDenied
	}
	return Caller{t.Name, t.Scopes}, err
}
