package wire

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/postgres"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// StoreFlag is the value of --store. It keeps a URL apart, and leaves in
// [Settings.Store] only a name without the password, which is safe to print.
type StoreFlag struct{ *Settings }

// Set never fails, since the flag package would quote the value.
func (f StoreFlag) Set(text string) error {
	if f.Store, f.storeURL = text, ""; isURL(text) {
		f.Store, f.storeURL = nameOf(text), text
	}
	return nil
}

func (f StoreFlag) String() string { return f.Store }

// Type implements pflag.Value.
func (StoreFlag) Type() string { return "string" }

func isURL(text string) bool { return strings.Contains(text, "://") }

func nameOf(url string) string {
	name, _ := postgres.Name(url) // Opening it says what is wrong.
	return cmp.Or(name, "postgres://")
}

// SharedStore reports whether the store is a database that other machines may use.
func (s Settings) SharedStore() bool { return isURL(s.namedStore()) }

// HasStorePassword reports whether the command line holds the store's password.
func (s Settings) HasStorePassword() bool { return cmp.Or(postgres.Passwords(s.storeURL)...) != "" }

// Node returns the name by which other machines know this one.
func (s Settings) Node() string {
	host, _ := os.Hostname()
	return cmp.Or(s.Env.Get("LLM_KIT_NODE"), host, "localhost")
}

// guardedEnv returns the environment for the parts. It lacks the way into a shared
// store, which would let a check or an agent rewrite every run.
func (s Settings) guardedEnv() kit.Env {
	env, named := s.Env, s.Env.Get("LLM_KIT_STORE")
	if isURL(named) {
		s.Redactor.Add(postgres.Passwords(named)...)
		env.Vars = env.Without("LLM_KIT_STORE")
	}
	if s.SharedStore() {
		s.Redactor.Add(append(postgres.Passwords(s.namedStore()), env.Get("PGPASSWORD"))...)
		env.Vars = env.Without("PGPASSWORD")
	}
	return env
}

func openDatabase(ctx context.Context, s Settings, closers *closers) (store.Store, error) {
	url := s.namedStore()
	if !postgres.IsURL(url) {
		return nil, errors.New("the store must be the path of a file, or a URL that starts with postgres://")
	}
	db, err := postgres.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	db.Paused = s.StorePaused
	closers.add(db.Close)
	return db, nil
}
