// Package secrettest checks that a [secret.Store] keeps its contract.
package secrettest

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/secret"
)

// Store runs the conformance suite on a store that is empty and disposable.
func Store(t *testing.T, store secret.Store) {
	s := suite{store}
	t.Run("RoundTrip", s.roundTrip)
	t.Run("Delete", s.delete)
	t.Run("BadInput", s.badInput)
	t.Run("Cancelled", s.cancelled)
	t.Run("Parallel", s.parallel)
}

type suite struct{ secret.Store }

func (s suite) set(t *testing.T, account, value string) {
	t.Helper()
	if err := s.Set(t.Context(), account, value); err != nil {
		t.Errorf("Set(%q): %v", account, err)
	}
}

// holds checks an account's value. Empty means that there is none.
func (s suite) holds(t *testing.T, account, want string) {
	t.Helper()
	var wantErr error
	if want == "" {
		wantErr = secret.ErrNotFound
	}
	if got, err := s.Get(t.Context(), account); got != want || !errors.Is(err, wantErr) {
		t.Errorf("Get(%q) = %q, %v; want %q, %v", account, got, err, want, wantErr)
	}
}

func (s suite) roundTrip(t *testing.T) {
	s.holds(t, "me@work/a", "")
	for _, value := range []string{"first", " 'é'\n\"$two\" lines\n", strings.Repeat("k", 2000)} {
		s.set(t, "me@work/a", value)
		s.holds(t, "me@work/a", value)
	}
}

func (s suite) delete(t *testing.T) {
	s.set(t, "gone", "1")
	s.set(t, "gone", "2")
	s.set(t, "gone-not", "3")
	for _, want := range []error{nil, secret.ErrNotFound} {
		if err := s.Delete(t.Context(), "gone"); !errors.Is(err, want) {
			t.Errorf("Delete() = %v, want %v", err, want)
		}
	}
	s.holds(t, "gone", "")
	s.holds(t, "gone-not", "3")
}

func (s suite) badInput(t *testing.T) {
	s.set(t, "Zq81", "kept")
	for account, value := range map[string]string{"": "Zq81", "Zq81\n": "Zq81", "Zq81": ""} {
		if err := s.Set(t.Context(), account, value); err == nil || strings.Contains(err.Error(), "Zq81") {
			t.Errorf("Set(%q, %q) = %v, want an error that quotes neither", account, value, err)
		}
	}
	s.holds(t, "Zq81", "kept")
}

func (s suite) cancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Set(ctx, "late", "1"); !errors.Is(err, context.Canceled) {
		t.Errorf("Set() = %v, want the context's error", err)
	}
	s.holds(t, "late", "")
}

func (s suite) parallel(t *testing.T) {
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			n := strconv.Itoa(i)
			s.set(t, "parallel-"+n, n)
			s.holds(t, "parallel-"+n, n)
		})
	}
	wg.Wait()
}
