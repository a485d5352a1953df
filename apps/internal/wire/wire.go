// Package wire assembles the commands' parts with fx: one module for each
// capability. A part is built only if a command asks for it, after its arguments
// are parsed.
package wire

import (
	"context"
	"errors"

	"go.uber.org/dig"
	"go.uber.org/fx"

	"github.com/llm-kit-go/llm-kit/adapters/keychain"
	"github.com/llm-kit-go/llm-kit/adapters/replay"
	"github.com/llm-kit-go/llm-kit/apps/internal/frontdoor"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/secret"
)

// Settings is what a command's flags decide about its parts.
type Settings struct {
	Env      kit.Env
	Redactor *redact.Redactor
	// Record is the file in which model calls are recorded, if any.
	Record string
	// Store is the store's path. Zero means the project's own.
	Store string
	// storeURL is a database's, with its password: see [StoreFlag].
	storeURL string
	// CreateStore is for commands that start work. Others need a store to exist.
	CreateStore bool
	// Remedies, if set, is attached to the router once that is built.
	Remedies *Remedies
}

// Models provides the registry, keys and the call path.
func Models() fx.Option {
	return fx.Module("models", fx.Provide(
		kit.LoadRegistry,
		func() secret.Store { return keychain.Store{} },
		func(env kit.Env, redactor *redact.Redactor, keychain secret.Store) kit.Keys {
			return kit.Keys{Env: env, Redactor: redactor, Keychain: keychain}
		},
		func(s Settings, keys kit.Keys, registry *route.Registry) kit.Backends {
			return kit.Backends{Keys: keys, Registry: registry, Door: frontdoor.Private(keys), Store: s.StorePath()}
		},
		recorder,
		watchedRouter,
	))
}

// Durable provides the store and the engine.
func Durable() fx.Option { return fx.Module("durable", fx.Provide(openStore, meterOf, durable.New)) }

// Jobs provides the job runner.
func Jobs() fx.Option {
	return fx.Module("jobs", fx.Decorate(paced), fx.Provide(containers, kit.NewJobRunner))
}

func recorder(s Settings, closers *closers) (func(llm.Model) llm.Model, error) {
	if s.Record == "" {
		return nil, nil
	}
	// Only real keys are masked, so that a replay gives the answers that a run gave.
	r, err := replay.Create(s.Env.Abs(s.Env.Dir, s.Record), s.Redactor.Known)
	if err != nil {
		return nil, err
	}
	closers.add(r.Close)
	return r.Wrap, nil
}

// Run calls use, a function that returns an error and whose parameters are the
// parts it needs, built in that order. Then it closes what was opened. Extra
// holds constructors of the command's own. Use may also be an [fx.Option].
func Run(ctx context.Context, s Settings, use any, extra ...any) error {
	opened := &closers{}
	invoke, isOption := use.(fx.Option)
	if !isOption {
		invoke = fx.Invoke(use)
	}
	app := fx.New(
		fx.NopLogger,
		fx.Supply(s, s.guardedEnv(), s.Redactor, opened),
		fx.Provide(func() context.Context { return ctx }),
		fx.Provide(extra...),
		Models(), Durable(), Jobs(), Pipelines(), Councils(), MCP(), Workers(),
		invoke,
	)
	// The chain of constructors that led to a fault means nothing to a user.
	return errors.Join(dig.RootCause(app.Err()), opened.close())
}

// closers stands in for fx's lifecycle, which stops nothing if the app never
// started, and a command is over by then.
type closers struct{ all []func() error }

func (c *closers) add(closer func() error) { c.all = append(c.all, closer) }

func (c *closers) close() (err error) {
	for _, closer := range c.all {
		err = errors.Join(err, closer())
	}
	return err
}
