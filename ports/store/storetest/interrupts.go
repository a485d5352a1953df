package storetest

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

func asking(ids ...string) (f store.Facts) {
	for _, id := range ids {
		f.Interrupts = append(f.Interrupts, store.Interrupt{ID: id, Unit: "u", Question: []byte(id + "?")})
	}
	return f
}

func interrupts(t *testing.T, a, b store.Store) {
	ctx := t.Context()
	lease := create(t, a, "r", asking("z", "a"))
	create(t, a, "other", asking("z"))
	ok(t, a.Append(ctx, []store.Write{write("r", lease, asking("m"))}))
	if a.Append(ctx, []store.Write{write("r", lease, asking("m"))}) == nil {
		t.Error("an interrupt was opened twice")
	}
	equal(t, "open", must(b.OpenInterrupts(ctx, ""))(t), []store.InterruptRef{
		{Run: "r", ID: "z"}, {Run: "r", ID: "a"}, {Run: "other", ID: "z"}, {Run: "r", ID: "m"},
	})

	equal(t, "closed without a lease", must(b.Resolve(ctx, "r", store.Resolution{ID: "z", Body: []byte("yes")}, note("r")))(t), true)
	equal(t, "closed an unknown id", must(b.Resolve(ctx, "r", store.Resolution{ID: "?", Body: []byte("yes")}, note("r")))(t), false)
	ok(t, a.Append(ctx, []store.Write{write("r", lease, store.Facts{
		Resolutions: []store.Resolution{{ID: "z", Body: []byte("late")}, {ID: "m", Body: []byte("withdrawn")}},
	})}))
	want := asking("z", "a", "m").Interrupts
	want[0].Resolution, want[2].Resolution = []byte("yes"), []byte("withdrawn")
	equal(t, "all", must(a.Interrupts(ctx, "r", ""))(t), want)
	equal(t, "one", must(a.Interrupts(ctx, "r", "a"))(t), want[1:2])
	equal(t, "open in one run", must(a.OpenInterrupts(ctx, "r"))(t), []store.InterruptRef{{Run: "r", ID: "a"}})
	equal(t, "events", len(must(a.Events(ctx, "r", 0, 10))(t)), 1)

	_, err := b.Resolve(ctx, "unknown", store.Resolution{ID: "z", Body: []byte("yes")})
	is(t, "Resolve", err, store.ErrNoRun)
}

func resolvedOnce(t *testing.T, a, b store.Store) {
	create(t, a, "r", asking("q"))
	var winner atomic.Value
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			body := fmt.Sprint(i)
			closed, err := []store.Store{a, b}[i%2].Resolve(t.Context(), "r", store.Resolution{ID: "q", Body: []byte(body)}, note("r"))
			is(t, "Resolve", err, nil)
			if closed && winner.Swap(body) != nil {
				t.Error("two resolutions won")
			}
		})
	}
	wg.Wait()
	equal(t, "resolution", any(string(must(a.Interrupts(t.Context(), "r", "q"))(t)[0].Resolution)), winner.Load())
	equal(t, "events", len(must(a.Events(t.Context(), "r", 0, 10))(t)), 1)
}
