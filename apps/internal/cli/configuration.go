package cli

import (
	"errors"
	"fmt"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

// misconfigured ends one of the verbs about calls with exit 2, unless err is nil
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
