package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

// The verbs that set up or make single calls share this way to run and to report a fault.

// using returns the body of a command that runs use, as [wire.Run] does.
func (a *app) using(use any) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		ctx, release := stoppable(cmd.Context())
		defer release()
		err := wire.Run(ctx, a.settings, use)
		if ctx.Err() != nil {
			return exit(exitInterrupted, errors.New("interrupted"))
		}
		return a.misconfigured(err)
	}
}

// misconfigured ends one of these verbs with exit 2, unless err is nil
// or has a code. A program gets the error on stderr as JSON.
func (a *app) misconfigured(err error) error {
	if _, has := errors.AsType[*exitError](err); has || err == nil {
		return err
	}
	if !a.wantsJSON() {
		return exit(exitUsage, err)
	}
	return a.exitWithJSON(exitUsage, map[string]any{"kind": "configuration", "message": a.settings.Redactor.String(err.Error())})
}

// exitWithJSON writes {"error": fault} to stderr, and ends the command.
func (a *app) exitWithJSON(code int, fault map[string]any) error {
	line, err := canon.Marshal(map[string]any{"error": fault})
	if err == nil {
		_, err = fmt.Fprintf(a.stderr, "%s\n", line)
	}
	return exit(code, err)
}
