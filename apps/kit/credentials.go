package kit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/llm-kit-go/llm-kit/ports/secret"
)

// MaxKeyBytes limits a credential.
const MaxKeyBytes = 16 << 10

var errNoKeychain = errors.New("this program was given no keychain")

// CheckKey returns a credential without the space around it, or why it is none.
func CheckKey(value string) (string, error) {
	switch trimmed := strings.TrimSpace(value); {
	case trimmed == "":
		return "", errors.New("the credential is empty")
	case len(value) > MaxKeyBytes:
		return "", fmt.Errorf("the credential is over the limit of %d KiB", MaxKeyBytes>>10)
	case strings.ContainsFunc(trimmed, unicode.IsControl):
		return "", errors.New("the credential must be one line, with no control character")
	default:
		return trimmed, nil
	}
}

// Save stores a credential: for env:NAME in the user's .env, and otherwise in the keychain.
func (k Keys) Save(ctx context.Context, ref secret.Ref, value string) error {
	value, err := CheckKey(value)
	if err != nil {
		return err
	}
	k.Redactor.Add(value)
	switch {
	case ref.Source == secret.Env:
		return k.editKeysFile(func(file envFile) (envFile, error) { return file.with(ref.Name, value) })
	case k.Keychain == nil:
		return errNoKeychain
	}
	return k.Keychain.Set(ctx, ref.Name, value)
}

// Delete removes what Save stored, or returns [secret.ErrNotFound].
func (k Keys) Delete(ctx context.Context, ref secret.Ref) error {
	switch {
	case ref.Source == secret.Env:
		return k.editKeysFile(func(file envFile) (envFile, error) {
			rest := file.without(ref.Name)
			if len(rest) == len(file) {
				return nil, secret.ErrNotFound
			}
			return rest, nil
		})
	case k.Keychain == nil:
		return errNoKeychain
	}
	return k.Keychain.Delete(ctx, ref.Name)
}

func (k Keys) editKeysFile(edit func(envFile) (envFile, error)) error {
	path := k.Env.Path(KeysFile)
	return updatePrivate(path, func() ([]byte, error) {
		file, err := readEnvFile(path)
		if err == nil {
			file, err = edit(file)
		}
		// The new file would take on the mode of an old one that others can read.
		if err == nil && len(file) > 0 {
			if err = os.Chmod(path, 0o600); os.IsNotExist(err) {
				err = nil
			}
		}
		return file.bytes(), err
	})
}

// Shadow returns where a value is found that is used in place of the one that
// Save stores under ref, or "".
func (k Keys) Shadow(ctx context.Context, ref secret.Ref) string {
	if ref.Source != secret.Env {
		return ""
	}
	if key, _ := k.variable(ctx, ref.Name); key.Source != k.Env.Path(KeysFile) {
		return key.Source
	}
	return ""
}
