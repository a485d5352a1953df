// Package tokentest is the conformance suite that every store of tokens passes.
package tokentest

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/token"
)

// Run runs the suite on an empty store.
func Run(t *testing.T, s token.Store) {
	ctx, noon := t.Context(), time.Date(2027, 1, 5, 12, 0, 0, 123456000, time.UTC)
	lower := token.Token{Name: "ci", Hash: [32]byte{1}, Scopes: []token.Scope{token.Read, token.Run}, CreatedAt: noon}
	upper := token.Token{Name: "Desk", Hash: [32]byte{2}, Scopes: []token.Scope{token.Approve}, CreatedAt: noon}
	if err := errors.Join(s.AddToken(ctx, lower), s.AddToken(ctx, upper),
		s.RevokeToken(ctx, "Desk", noon.Add(time.Hour)), s.RevokeToken(ctx, "Desk", noon.Add(2*time.Hour))); err != nil {
		t.Fatal(err)
	}
	upper.RevokedAt = noon.Add(time.Hour)
	if got, err := s.Tokens(ctx); err != nil || !reflect.DeepEqual(got, []token.Token{upper, lower}) {
		t.Errorf("Tokens() = %+v, %v, want %+v and %+v", got, err, upper, lower)
	}
	for _, want := range []token.Token{lower, upper} {
		if got, err := s.Token(ctx, want.Hash); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Token() = %+v, %v, want %+v", got, err, want)
		}
	}
	for _, again := range []token.Token{{Name: "Desk", Hash: [32]byte{3}, CreatedAt: noon}, {Name: "new", Hash: lower.Hash, CreatedAt: noon}} {
		if err := s.AddToken(ctx, again); !errors.Is(err, token.ErrExists) {
			t.Errorf("AddToken(%s) = %v, want ErrExists", again.Name, err)
		}
	}
	if _, err := s.Token(ctx, [32]byte{9}); !errors.Is(err, token.ErrUnknown) {
		t.Errorf("Token(unknown) = %v, want ErrUnknown", err)
	}
	if err := s.RevokeToken(ctx, "nobody", noon); !errors.Is(err, token.ErrUnknown) {
		t.Errorf("RevokeToken(unknown) = %v, want ErrUnknown", err)
	}
}
