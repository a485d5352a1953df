package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// explain adds to the error that ends a turn which model failed, and how to mend that.
// Inside a unit the run's owner reports both, in the terms of its own file.
func (l *loop) explain(ctx context.Context, err error) error {
	if err == nil || l.session.inside != nil {
		return err
	}
	id, cause := l.turn.result.Model, err
	if none, ok := errors.AsType[*route.NoModelError](err); ok {
		// For a minute after a key is rejected, a service's requests end here with no call.
		i := slices.IndexFunc(none.Skipped, func(s route.Skip) bool { return s.Halt != nil })
		if i < 0 {
			return err
		}
		id, cause = none.Skipped[i].ID, &llm.Error{Kind: none.Skipped[i].Halt.Kind}
	} else if _, ok := errors.AsType[*llm.Error](err); ok && id != "" {
		err = fmt.Errorf("%s: %w", id, err)
	}
	i := slices.IndexFunc(l.cfg.Models, func(e route.Entry) bool { return e.ID == id })
	if i < 0 || l.cfg.Remedy == nil {
		return err
	}
	if remedy := l.cfg.Remedy(ctx, l.cfg.Models[i], cause); remedy != "" {
		return fmt.Errorf("%w; %s", err, remedy)
	}
	return err
}

// remedyInGo is the Remedy for a Model that the program made itself.
func remedyInGo(_ context.Context, _ route.Entry, err error) string {
	failure, failed := errors.AsType[*llm.Error](err)
	switch {
	case errors.Is(err, ErrDepth):
		return "raise Config.MaxDepth, or MaxCalls if that is set"
	case !failed:
		return ""
	case route.IsNotFound(failure):
		return "check the endpoint's Model, and its BaseURL, which for most servers ends in /v1"
	}
	return map[llm.ErrorKind]string{
		llm.Auth:        "check the endpoint's Key, which is never taken from the environment",
		llm.Unreachable: "check that the server is running, and that the endpoint's BaseURL is right",
		llm.NoCredit:    "add credit to the account",
		llm.CutOff:      "raise Config.Request.MaxTokens",
	}[failure.Kind]
}
