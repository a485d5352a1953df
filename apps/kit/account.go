package kit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/secret"
)

// AccountState is the verdict on an entry's key.
type AccountState string

// The states of an account.
const (
	MissingKey  AccountState = "missing_key"
	KeyPresent  AccountState = "key_present" // The service was not asked.
	AccountOK   AccountState = "ok"
	RejectedKey AccountState = "rejected_key"
	NoCredit    AccountState = "no_credit"
	CheckFailed AccountState = "check_failed" // The service gave no verdict.
)

// Account is an entry's key, and what its service says of it.
type Account struct {
	State AccountState
	Key   Key
	// Place is where the key is: env, project, user, key_file, keychain, keyless
	// or missing. Path is set for a file.
	Place, Path string
	// Problem explains a state other than ok and key_present.
	Problem string
}

// Endpoint returns the entry with this id, or with "" the user's default. A
// kind's name stands for that kind's own service, with no model.
func (b Backends) Endpoint(id string) (route.Entry, error) {
	if id == "" {
		if id = b.Registry.Default; id == "" {
			return route.Entry{}, fmt.Errorf("no endpoint is named: pass --endpoint ID, or set default: in %s", b.Keys.Env.Path(RegistryFile))
		}
	}
	e, err := b.Registry.Lookup(id)
	if bare, _ := route.NewEntry(id, id, ""); err != nil && (bare.BaseURL != "" || bare.IsHarness()) {
		return bare, nil
	}
	return e, err
}

// KeyHolder is Endpoint for verbs about keys: it returns the HTTP entry whose key a call would use.
func (b Backends) KeyHolder(id string) (route.Entry, error) {
	e, err := b.Endpoint(id)
	if upstream, ok := e.Upstream(); ok {
		return upstream, nil
	}
	if err == nil && e.BaseURL == "" {
		err = fmt.Errorf("llm-kit holds no key for %s, which is of the kind %s: see llm-kit provider probe %[1]s", e.ID, e.Kind)
	}
	return e, err
}

// Account finds an entry's key and, if asked to validate, shows it to the service.
func (k Keys) Account(ctx context.Context, e route.Entry, validate bool) (Account, error) {
	key, err := k.Find(ctx, e)
	if errors.Is(err, ErrNoKey) {
		return Account{State: MissingKey, Place: "missing", Problem: err.Error()}, nil
	}
	if err != nil {
		return Account{}, err
	}
	account := Account{State: KeyPresent, Key: key}
	account.Place, account.Path = k.place(e, key)
	if validate {
		account.State, account.Problem = k.Validate(ctx, e, key.Value)
	}
	return account, nil
}

func (k Keys) place(e route.Entry, key Key) (place, path string) {
	switch source, _, _ := strings.Cut(key.Source, ":"); {
	case key.Value == "":
		return "keyless", ""
	case source == string(secret.Env) || source == string(secret.Keychain):
		return source, ""
	case key.Source == e.KeyFile:
		return "key_file", key.Source
	case key.Source == k.Env.Path(KeysFile):
		return "user", key.Source
	}
	return "project", key.Source
}

// Validate asks an entry's service about a key, at no cost.
func (k Keys) Validate(ctx context.Context, e route.Entry, key string) (state AccountState, problem string) {
	k.Redactor.Add(key)
	ctx, stop := context.WithTimeout(ctx, 2*route.DefaultProbeTimeout)
	defer stop()
	e.Key = key
	service, err := NewService(e.Endpoint)
	health := route.ExamineModel(ctx, service, err)
	problem = k.Redactor.String(health.Detail)
	switch {
	case health.Reach == route.Reachable:
		return AccountOK, ""
	case health.Failed(llm.Auth):
		return RejectedKey, problem
	case health.Failed(llm.NoCredit):
		return NoCredit, problem
	}
	return CheckFailed, problem
}

// KeyRef returns the reference under which a saved key would serve an entry.
func KeyRef(e route.Entry) (secret.Ref, error) {
	switch {
	case e.KeyEnv != "":
		return secret.Ref{Source: secret.Env, Name: e.KeyEnv}, nil
	case e.KeyRef != "":
		return secret.ParseRef(e.KeyRef)
	}
	return secret.Ref{}, fmt.Errorf("%s has no place for a saved key: give its entry a key_env or a key_ref", e.ID)
}

// configured returns what the user has set up: their entries, and the service of each
// kind whose usual key they have.
func (b Backends) configured(ctx context.Context) []route.Entry {
	entries, seen := b.Registry.Own(), map[string]bool{"": true}
	for _, p := range llm.Providers {
		if key, _ := b.Keys.variable(ctx, p.KeyEnv); key.Value != "" && !seen[p.KeyEnv] {
			e, _ := route.NewEntry(p.Kind+"/MODEL", p.Kind, "")
			entries, seen[p.KeyEnv] = append(entries, e), true
		}
	}
	return entries
}

// Endpoints is Endpoint for each id. With none, it returns all that the user has set up.
func (b Backends) Endpoints(ctx context.Context, ids []string) (entries []route.Entry, err error) {
	if len(ids) == 0 {
		if entries = b.configured(ctx); len(entries) == 0 {
			err = errors.New("no provider is set up: name one, or see llm-kit doctor")
		}
		return entries, err
	}
	entries = make([]route.Entry, len(ids))
	for i, id := range ids {
		if entries[i], err = b.probed(id); err != nil {
			return nil, err
		}
	}
	return entries, nil
}
