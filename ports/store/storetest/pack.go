package storetest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// packed writes the same facts to two runs, and asks for only one to be packed.
func packed(t *testing.T, a, b store.Store) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	leases := map[string]store.Lease{"plain": create(t, a, "plain", store.Facts{}), "tight": create(t, a, "tight", store.Facts{})}
	var batch []store.Write
	for i := range 900 {
		unit := fmt.Sprint("u", random.IntN(2))
		f := result(unit, fmt.Sprint(i))
		f.Records[0].Body = []byte(strings.Repeat(fmt.Sprint(i, "\x00\xff"), 1+random.IntN(300)))
		f.Events = []event.Event{note("any")}
		batch = append(batch, write("plain", leases["plain"], f))
		if i > 600 && random.IntN(10) == 0 {
			f.Pack = unit
		}
		batch = append(batch, write("tight", leases["tight"], f))
	}
	ok(t, a.Append(ctx, batch))

	for _, unit := range []string{"", "u0", "u1"} {
		equal(t, "records of "+unit, must(b.Records(ctx, "tight", unit))(t), must(b.Records(ctx, "plain", unit))(t))
	}
	for from := int64(0); from < 950; from += 37 {
		for _, limit := range []int{1, 20, 1000} {
			equal(t, fmt.Sprint("events from ", from), must(b.Events(ctx, "tight", from, limit))(t), must(b.Events(ctx, "plain", from, limit))(t))
		}
	}
	for _, r := range must(b.Records(ctx, "tight", ""))(t)[:4] {
		if a.Append(ctx, []store.Write{write("tight", leases["tight"], result(r.Unit, r.Key))}) == nil {
			t.Errorf("record %s could be written again after it was packed", r.Key)
		}
	}
}
