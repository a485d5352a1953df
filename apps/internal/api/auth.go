package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/llm-kit-go/llm-kit/domain/access"
	"github.com/llm-kit-go/llm-kit/ports/token"
)

// scheme names the bearer token in the OpenAPI document.
const scheme = "token"

func requirement(scope token.Scope) []map[string][]string {
	if scope == "" {
		return []map[string][]string{{scheme: {}}}
	}
	return []map[string][]string{{scheme: {string(scope)}}}
}

type callerKey struct{}

func callerOf(ctx context.Context) access.Caller {
	caller, _ := ctx.Value(callerKey{}).(access.Caller)
	return caller
}

// Bearer returns the secret in an Authorization header, or "".
func Bearer(header string) string {
	if kind, secret, _ := strings.Cut(header, " "); strings.EqualFold(kind, "Bearer") {
		return strings.TrimSpace(secret)
	}
	return ""
}

// authorize runs before every operation, and before its body is read. It enforces
// the very scopes that the document states, so the two cannot differ.
func (s *Server) authorize(ctx huma.Context, next func(huma.Context)) {
	refuse := func(status int, why string) {
		if status == http.StatusUnauthorized {
			ctx.SetHeader("WWW-Authenticate", "Bearer")
		}
		_ = huma.WriteErr(s.api, ctx, status, why) // It fails only if the client has left.
	}
	secret := Bearer(ctx.Header("Authorization"))
	if secret == "" {
		refuse(http.StatusUnauthorized, "send a token as Authorization: Bearer TOKEN. `llm-kit token create` makes one")
		return
	}
	patience, stop := context.WithTimeout(ctx.Context(), readWait)
	caller, err := s.Identify(patience, secret)
	stop()
	if errors.Is(err, access.ErrDenied) {
		refuse(http.StatusUnauthorized, err.Error())
		return
	} else if err != nil { // The cause is not for someone who may be a stranger.
		refuse(http.StatusServiceUnavailable, "the token cannot be checked, because the store does not answer")
		return
	}
	if !s.pace.allow(caller.Name) {
		ctx.SetHeader("Retry-After", "1")
		refuse(http.StatusTooManyRequests, fmt.Sprintf("the token %s may make %d requests a second: slow down, or start the server with a higher --api-rate", caller.Name, s.Limits.Rate))
		return
	}
	for _, scope := range ctx.Operation().Security[0][scheme] {
		if !caller.May(token.Scope(scope)) {
			refuse(http.StatusForbidden, fmt.Sprintf("this needs the %s scope, which the token %s lacks", scope, caller.Name))
			return
		}
	}
	next(huma.WithValue(ctx, callerKey{}, caller))
}
