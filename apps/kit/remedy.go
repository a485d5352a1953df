package kit

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Remedy says how to mend the set-up of an entry that failed with err. It returns ""
// for a coding CLI with no endpoint, whose own errors say that.
func (k Keys) Remedy(ctx context.Context, e route.Entry, err error) string {
	if upstream, ok := e.Upstream(); ok {
		e = upstream
	}
	failure, failed := errors.AsType[*llm.Error](err)
	address, badURL := url.Parse(e.BaseURL)
	switch {
	case !failed || e.BaseURL == "" || badURL != nil:
		return ""
	case failure.Kind == llm.Auth:
		return k.keyRemedy(ctx, e)
	case failure.Kind == llm.NoCredit:
		return "add credit to the account"
	case route.IsNotFound(failure) && address.Path == "" && e.Kind == route.KindCompatible:
		return fmt.Sprintf("its base_url has no path, and most servers want %s/v1", e.BaseURL)
	case route.IsNotFound(failure) && e.Model != "":
		return fmt.Sprintf("check its base_url, %s, and its model, %q. To list the models there: llm-kit provider probe %s --json", e.BaseURL, e.Model, e.ID)
	case e.SelfHosted:
		return fmt.Sprintf("start the server at %s, or give its address as base_url in the registry", e.BaseURL)
	}
	return fmt.Sprintf("check that the server at %s is running and can be reached, and that base_url is right", e.BaseURL)
}

// agentRemedy is the Remedy of an agent that [Build] made.
func (k Keys) agentRemedy(ctx context.Context, e route.Entry, err error) string {
	if failure, ok := errors.AsType[*llm.Error](err); ok && (route.IsTrouble(failure) || failure.Kind == llm.NoCredit) {
		return k.Remedy(ctx, e, err)
	}
	return limitRemedy(ctx, e, err)
}

// limitRemedy names the key of an agent's file that ended its turn.
func limitRemedy(_ context.Context, _ route.Entry, err error) string {
	if errors.Is(err, agent.ErrDepth) {
		return "the answer may be incomplete: raise max_tool_call_depth"
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok && failure.Kind == llm.CutOff {
		return "raise max_tokens in the agent's file, or max_output_tokens in the model's entry"
	}
	return ""
}

// keyRemedy names the place of the key that was used, since a key stored anywhere
// behind it would change nothing.
func (k Keys) keyRemedy(ctx context.Context, e route.Entry) string {
	k.Keychain = nil // It may ask to be unlocked.
	key, _ := k.Find(ctx, e)
	ref, noRef := KeyRef(e)
	switch place, path := k.place(e, key); {
	case place == "env" && k.Env.Get(strings.TrimPrefix(key.Source, "env:")) != "":
		return fmt.Sprintf("the key came from the variable %s: correct it, or unset it and run llm-kit credential set %s", strings.TrimPrefix(key.Source, "env:"), key.Source)
	case place == "project" || place == "key_file":
		return "replace the key in " + path
	case noRef != nil:
		return "no key was sent: give its registry entry key_env: NAME, and run llm-kit credential set env:NAME"
	}
	return "replace the key: llm-kit credential set " + ref.String()
}
