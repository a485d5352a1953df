// Package keychain keeps credentials in the system's own store: the macOS
// Keychain, the Windows Credential Manager, or a Secret Service such as GNOME
// Keyring or KWallet.
package keychain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/llm-kit-go/llm-kit/ports/secret"
)

// Service is the name under which the system lists our entries.
const Service = "llm-kit"

// maxCopies is how many entries of one account Delete removes. A Secret Service
// keeps one for each tool that stored it, and the library removes one at a time.
const maxCopies = 4

// errUnchanged covers what the library reports as a success, such as a prompt that was dismissed.
var errUnchanged = errors.New("the keychain did not take the change: allow it when asked, or remove the account's entries under " + Service + " with the keychain's own tool")

// Store is a [secret.Store]. The zero value is ready to use, and touches the
// keychain only when a method is called.
type Store struct {
	// Timeout limits one operation, since a locked keychain may ask for its
	// password with nobody there. Zero means 30 seconds. A change that timed out
	// or was cancelled may still be made, if the keychain answers later.
	Timeout time.Duration
}

// Get implements [secret.Store].
func (s Store) Get(ctx context.Context, account string) (string, error) {
	return s.call(ctx, account, func() (string, error) { return keyring.Get(Service, account) })
}

// Set implements [secret.Store]. Windows and macOS take values up to about 2.5 KB.
func (s Store) Set(ctx context.Context, account, value string) error {
	if value == "" {
		return errors.New("the credential is empty")
	}
	_, err := s.call(ctx, account, func() (string, error) {
		if err := keyring.Set(Service, account, value); err != nil {
			return "", err
		}
		stored, err := keyring.Get(Service, account)
		if errors.Is(err, keyring.ErrNotFound) || err == nil && stored != value {
			err = errUnchanged
		}
		return "", err
	})
	return err
}

// Delete implements [secret.Store].
func (s Store) Delete(ctx context.Context, account string) error {
	_, err := s.call(ctx, account, func() (string, error) {
		err := keyring.Delete(Service, account)
		for left := maxCopies; err == nil; left-- {
			if err = keyring.Delete(Service, account); errors.Is(err, keyring.ErrNotFound) {
				return "", nil
			} else if left == 0 {
				err = errUnchanged
			}
		}
		return "", err
	})
	return err
}

// call runs op on the side, because the library cannot be interrupted.
func (s Store) call(ctx context.Context, account string, op func() (string, error)) (string, error) {
	if err := cmp.Or(secret.CheckAccount(account), ctx.Err()); err != nil {
		return "", err
	}
	var value string
	done := make(chan error, 1)
	go func() {
		err := checkBus()
		if err == nil {
			value, err = op()
		}
		done <- err
	}()
	timeout := cmp.Or(s.Timeout, 30*time.Second)
	select {
	case err := <-done:
		return value, explain(err)
	case <-time.After(timeout):
		return "", explain(fmt.Errorf("no answer in %v", timeout))
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func explain(err error) error {
	switch {
	case err == nil, errors.Is(err, errUnchanged):
		return err
	case errors.Is(err, keyring.ErrNotFound):
		return secret.ErrNotFound
	case errors.Is(err, keyring.ErrSetDataTooBig):
		return errors.New("the credential is too large for this system's keychain: use an env:NAME reference")
	}
	return fmt.Errorf("%w: this system has no keychain, or it is locked (%w); unlock it, or use an env:NAME reference",
		secret.ErrUnavailable, err)
}
