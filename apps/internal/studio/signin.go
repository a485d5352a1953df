package studio

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/apps/internal/api"
	"github.com/llm-kit-go/llm-kit/domain/access"
	"github.com/llm-kit-go/llm-kit/ports/token"
)

// LinkLife is how long a link that nobody has used is good for.
const LinkLife = 15 * time.Minute

// SignIns trades one-time links for sessions, which end with the process.
//
// A session is a bearer secret and not a cookie, because a browser sends a cookie
// to every port of its host, and so to any other program that listens there.
type SignIns struct {
	// Owner is who a link signs in, with every scope.
	Owner string
	// Tokens are accepted beside the sessions. Identify needs them.
	Tokens token.Store

	links    sync.Map // From a code's hash to when it lapses.
	sessions sync.Map // A set of hashes.
}

// Link returns a new link to the pages at home. Its code is in the fragment, which
// reaches no log, and which a program that only previews the link does not use up.
func (s *SignIns) Link(home string) string {
	code := access.NewSecret()
	s.links.Store(access.Hash(code), time.Now().Add(LinkLife))
	return home + "#sign-in=" + code
}

// Identify says whose session or token a secret is.
func (s *SignIns) Identify(ctx context.Context, secret string) (access.Caller, error) {
	if _, ok := s.sessions.Load(access.Hash(secret)); ok {
		// No token's name has a space, so none can pass for the owner.
		return access.Caller{Name: s.Owner + " (Studio)", Scopes: access.AllScopes()}, nil
	}
	return access.Identify(ctx, s.Tokens, secret)
}

func (s *SignIns) signIn(w http.ResponseWriter, r *http.Request) {
	found, _ := s.links.LoadAndDelete(presented(r))
	if lapses, _ := found.(time.Time); !time.Now().Before(lapses) {
		http.Error(w, "This link has been used, or is too old.", http.StatusUnauthorized)
		return
	}
	secret := access.NewSecret()
	s.sessions.Store(access.Hash(secret), nil)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(secret) // It fails only if the browser has left.
}

func (s *SignIns) signOut(w http.ResponseWriter, r *http.Request) {
	s.sessions.Delete(presented(r))
	w.WriteHeader(http.StatusNoContent)
}

func presented(r *http.Request) [32]byte {
	return access.Hash(api.Bearer(r.Header.Get("Authorization")))
}
