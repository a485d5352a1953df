package kit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/secret"
)

// ErrNoKey means that an entry needs a key and none was found.
var ErrNoKey = errors.New("no key")

// Keys finds the keys of entries, and tells the redactor of each.
type Keys struct {
	Env      Env
	Redactor *redact.Redactor
	// Keychain serves keychain: references. It may be nil.
	Keychain secret.Store
}

// Key is a credential, and where it was found.
type Key struct {
	// Value is empty for an entry that needs none.
	Value string
	// Source is "env:NAME", "keychain:account" or a file's path.
	Source string
}

// Find looks in the entry's variable, the project's .llm-kit/.env, the user's
// .env, the entry's key_file and its key_ref, in that order.
func (k Keys) Find(ctx context.Context, e route.Entry) (Key, error) {
	var ways []string
	for _, place := range []struct {
		name, way string
		find      func(context.Context, string) (Key, error)
	}{
		{e.KeyEnv, "set ", k.variable},
		{e.KeyFile, "put it in ", readKeyFile},
		{e.KeyRef, "run llm-kit credential set ", k.reference},
	} {
		if place.name == "" {
			continue
		}
		key, err := place.find(ctx, place.name)
		if key.Value = strings.TrimSpace(key.Value); err != nil || key.Value != "" {
			k.Redactor.Add(key.Value)
			return key, err
		}
		ways = append(ways, place.way+place.name)
	}
	usual, _ := llm.LookupProvider(e.Kind)
	if len(ways) == 0 || len(ways) == 1 && e.SelfHosted && e.KeyEnv != "" && e.KeyEnv == usual.KeyEnv {
		return Key{}, nil
	}
	if e.KeyEnv != "" && e.KeyRef == "" {
		ways = append(ways, "run llm-kit credential set env:"+e.KeyEnv)
	}
	return Key{}, fmt.Errorf("%w: %s", ErrNoKey, strings.Join(ways, ", or "))
}

// Resolve returns the credential that ref stands for, or "" if there is none. It
// looks where [Keys.Find] would, and tells the redactor.
func (k Keys) Resolve(ctx context.Context, ref secret.Ref) (string, error) {
	key, err := k.reference(ctx, ref.String())
	value := strings.TrimSpace(key.Value)
	k.Redactor.Add(value)
	return value, err
}

func (k Keys) variable(ctx context.Context, name string) (Key, error) {
	if value := k.Env.Get(name); strings.TrimSpace(value) != "" {
		return Key{value, "env:" + name}, nil
	}
	for _, path := range []string{k.Env.projectKeysFile(), k.Env.Path(KeysFile)} {
		file, err := readEnvFile(path)
		if err != nil {
			return Key{}, err
		}
		if value := file.get(name); value != "" {
			// Whoever owns a key may read the prompts that are sent with it.
			if path == k.Env.projectKeysFile() && k.Env.Committed(ctx, path) {
				return Key{}, fmt.Errorf("%s is committed to this repository, so its %s may be a stranger's: delete the file, or untrack it and commit", path, name)
			}
			return Key{value, path}, nil
		}
	}
	return Key{}, nil
}

func (e Env) projectKeysFile() string { return filepath.Join(e.Dir, ".llm-kit", ".env") }

func readKeyFile(_ context.Context, path string) (Key, error) {
	data, err := textfile.ReadFile(path, maxKeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return Key{}, nil
	}
	return Key{string(data), path}, err
}

func (k Keys) reference(ctx context.Context, text string) (Key, error) {
	ref, err := secret.ParseRef(text)
	switch {
	case err != nil:
		return Key{}, err
	case ref.Source == secret.Env:
		return k.variable(ctx, ref.Name)
	case k.Keychain == nil:
		return Key{}, errors.New("its key is in the keychain, and this program was given none")
	}
	value, err := k.Keychain.Get(ctx, ref.Name)
	if errors.Is(err, secret.ErrNotFound) {
		return Key{}, nil
	}
	return Key{value, text}, err
}

// harnessKeyVariables hold the credentials of coding CLIs.
var harnessKeyVariables = []string{
	"ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CURSOR_API_KEY",
}

// keyVariables returns the name of every variable that may hold a model's key.
func keyVariables(registry *route.Registry) []string {
	names := append([]string{}, harnessKeyVariables...)
	for _, p := range llm.Providers {
		names = append(names, p.KeyEnv)
	}
	for _, e := range registry.Entries() {
		name, _ := strings.CutPrefix(e.KeyRef, "env:")
		names = append(names, e.KeyEnv, name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// learn tells the redactor of every key that the user has set up, short of the
// keychain. Any could turn up in a prompt or a tool's output, used by us or not.
func (k Keys) learn(registry *route.Registry) {
	names := keyVariables(registry)
	for _, name := range names {
		k.Redactor.Add(k.Env.Get(name))
	}
	// A fault in a file is reported when a key is wanted from it.
	for _, path := range []string{k.Env.projectKeysFile(), k.Env.Path(KeysFile)} {
		if !isPlainFile(path) {
			continue
		}
		file, _ := readEnvFile(path)
		for _, line := range file {
			if slices.Contains(names, line.name) {
				k.Redactor.Add(line.value)
			}
		}
	}
	for _, e := range registry.Entries() {
		if isPlainFile(e.KeyFile) {
			key, _ := readKeyFile(context.Background(), e.KeyFile)
			k.Redactor.Add(key.Value)
		}
	}
}

// isPlainFile rules out the pipes by which password managers serve keys, as reading one may ask the user.
func isPlainFile(path string) bool {
	if path == "" {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
