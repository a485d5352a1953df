package cli

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/term"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
	"github.com/llm-kit-go/llm-kit/apps/kit"
)

// readSecret reads a credential from a masked prompt, or from stdin if that is no terminal.
func (a *app) readSecret(ctx context.Context, name string) (string, error) {
	read := func() ([]byte, error) { return textfile.Read(a.stdin, "stdin", kit.MaxKeyBytes) }
	if fd := int(a.stdin.Fd()); isTerminal(a.stdin) {
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		defer func() {
			_ = term.Restore(fd, state) // Ctrl-C would leave the echo off.
			fmt.Fprintln(a.stderr)
		}()
		fmt.Fprintf(a.stderr, "Value for %s (hidden): ", name)
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}

	var value []byte
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", exit(exitInterrupted, errors.New("interrupted"))
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("read the credential: %w", err)
		}
		return kit.CheckKey(string(value))
	}
}
