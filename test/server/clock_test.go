package server

import (
	"errors"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
)

// To the store, a clock that is set back a year is the same as all its times moving a year ahead.

func TestADeadOwnersLeaseEndsThoughTheClockWentBack(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), database(t)
	dead := open(t, url)
	for _, id := range []string{"claimed", "watched"} {
		_, err := dead.Create(ctx, store.Run{ID: id, Kind: "test", CreatedAt: time.Now()}, store.Facts{})
		ok(t, err)
	}
	ok(t, dead.Close())
	ok(t, pgtest.Exec(ctx, url, `UPDATE llm_kit.runs SET lease_until = now() + interval '1 year'`))

	// A command that is refused leaves at once, and the next must still get the run.
	brief := open(t, url)
	if _, err := brief.Claim(ctx, "claimed"); !errors.Is(err, store.ErrBusy) {
		t.Fatalf("a lease that may have a live owner was taken: %v", err)
	}
	var soon bool
	ok(t, brief.Close())
	if ok(t, pgtest.Exec(ctx, url, `SELECT lease_until < now() + interval '1 minute' FROM llm_kit.runs WHERE id = 'claimed'`, &soon)); !soon {
		t.Error("the lease still lasts a year")
	}
	worker := open(t, url)
	clitest.Eventually(t, "the other run has no owner", func() bool {
		time.Sleep(100 * time.Millisecond)
		run, err := worker.Run(ctx, "watched")
		return err == nil && !run.Owned
	})
}

func TestARateLimitFreesUpThoughTheClockWentBack(t *testing.T) {
	t.Parallel()
	url := database(t)
	s := open(t, url)
	admit := func(want bool) {
		t.Helper()
		use, err := s.Admit(t.Context(), "m", 1, 0, 1)
		if ok(t, err); (use != 0) != want {
			t.Fatalf("Admit() = %d, want admitted to be %t", use, want)
		}
	}
	shift := func(by string) {
		ok(t, pgtest.Exec(t.Context(), url, `SET search_path = llm_kit;
			UPDATE uses SET at = at + interval '`+by+`'; UPDATE paces SET swept = swept + interval '`+by+`'`))
	}
	admit(true)
	shift("1 year")
	admit(false)
	shift("-61 s")
	admit(true)
	admit(false)
}
