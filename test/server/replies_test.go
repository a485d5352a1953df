package server

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/dispatch"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
)

// losing does something, of which one statement commits and its reply is lost.
func (r *relay) losing(t *testing.T, act func()) {
	t.Helper()
	r.lose.Store(true)
	if act(); r.lose.Load() {
		t.Fatal("no reply was lost")
	}
}

func TestAWriteWhoseReplyIsLostSaysWhatItDid(t *testing.T) {
	keepServer(t)
	for name, test := range map[string]func(*testing.T, relayed, *relay, string){
		"a decision": func(t *testing.T, s relayed, r *relay, _ string) {
			for _, want := range []bool{true, false} {
				r.losing(t, func() {
					if closed, err := s.Resolve(t.Context(), "r", store.Resolution{ID: "i", Body: []byte(lostWord)}); err != nil || closed != want {
						t.Errorf("Resolve() = %v, %v, want %v", closed, err, want)
					}
				})
			}
		},
		"a cancel": func(t *testing.T, s relayed, r *relay, _ string) {
			r.losing(t, func() { ok(t, s.Cancel(t.Context(), "r", store.Cancel{Reason: lostWord})) })
			if cancels, err := s.Cancels(t.Context(), "r"); err != nil || len(cancels) != 1 {
				t.Errorf("Cancels() = %v, %v, want one", cancels, err)
			}
		},
		"a submission": func(t *testing.T, s relayed, r *relay, direct string) {
			r.losing(t, func() {
				lease, err := s.Create(t.Context(), store.Run{ID: lostWord}, store.Facts{})
				ok(t, err)
				ok(t, s.Append(t.Context(), []store.Write{{Run: lostWord, Epoch: lease.Epoch}}))
				ok(t, lease.Release())
			})
			r.losing(t, func() { ok(t, s.Send(t.Context(), dispatch.Order{Run: lostWord})) })
			var sent int
			if ok(t, pgtest.Exec(t.Context(), direct, `SELECT sent FROM llm_kit.orders`, &sent)); sent != 1 {
				t.Errorf("the run was sent %d times", sent)
			}
		},
		"a new run that is taken meanwhile": func(t *testing.T, s relayed, r *relay, direct string) {
			other := open(t, direct)
			r.meanwhile.Store(new(func() { seize(t, direct, other, lostWord) }))
			r.losing(t, func() {
				_, err := s.Create(t.Context(), store.Run{ID: lostWord}, store.Facts{})
				if _, fenced := errors.AsType[*store.FencedError](err); !fenced {
					t.Errorf("Create() = %v, want it taken over", err)
				}
			})
		},
		"a delete whose id is used again meanwhile": func(t *testing.T, s relayed, r *relay, direct string) {
			other := open(t, direct)
			r.meanwhile.Store(new(func() { _, _ = other.Create(t.Context(), store.Run{ID: "r"}, store.Facts{}) }))
			r.losing(t, func() { ok(t, s.Delete(t.Context(), "r", s.epochs["r"], store.Keys{Exact: []string{lostWord}})) })
			_, err := other.Run(t.Context(), "r")
			ok(t, err)
		},
		"one that is given up on": func(t *testing.T, s relayed, r *relay, _ string) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			r.meanwhile.Store((*func())(&stop))
			r.losing(t, func() {
				if err := s.Cancel(ctx, "r", store.Cancel{Reason: lostWord}); err == nil || !strings.Contains(err.Error(), "may have been stored") {
					t.Errorf("Cancel() = %v, want it in doubt", err)
				}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			direct := database(t)
			s, r := behindRelay(t, direct, "r")
			test(t, s, r, direct)
		})
	}
}

func TestAKeyOrTokenWhoseReplyIsLostIsShown(t *testing.T) {
	t.Parallel()
	through, r := relayTo(t, database(t))
	p := clitest.New(t, "LLM_KIT_STORE="+through)
	for _, group := range []string{"token", "frontdoor keys"} {
		run := func(verb string) (result clitest.Result) {
			r.losing(t, func() { result = p.Run(append(strings.Fields(group), verb, lostWord)...) })
			return result
		}
		if secret := run("create").Exits(0).Stdout; !strings.Contains(secret, "llmk") {
			t.Errorf("%s create printed %q", group, secret)
		}
		if again := run("create"); again.Stdout != "" || !strings.Contains(again.Stderr, "exists") {
			t.Errorf("%s create took a name twice: %+v", group, again)
		}
		run("revoke").Exits(0)
	}
}
