package tail

import (
	"math/rand/v2"
	"testing"
)

func TestTailKeepsTheEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		limit := 1 + random.IntN(40)
		tail, all := New(limit), ""
		for range random.IntN(8) {
			chunk := make([]byte, random.IntN(60))
			for i := range chunk {
				chunk[i] = byte('a' + random.IntN(26))
			}
			_, _ = tail.Write(chunk)
			all += string(chunk)
		}
		if got := tail.Output(); got.Text != all[max(0, len(all)-limit):] || got.Truncated != (len(all) > limit) {
			t.Fatalf("the last %d of %q = %+v", limit, all, got)
		}
	}
}
