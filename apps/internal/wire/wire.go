// Package wire assembles the commands' parts with fx: one module for each
// capability. A part is built only if a command asks for it, after its arguments
// are parsed.
package wire

import (
	"context"
	"errors"

	"go.uber.org/dig"
	"go.uber.org/fx"
)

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
