package gateway

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/meter"
)

// RunsKey stands for the key in the lines of what runs were charged. No key can have that name.
const RunsKey = "(runs)"

// Breakdown says what a report keeps apart.
type Breakdown struct{ Day, Key, Model bool }

// Report sums what the front door served and what runs were charged since a time.
// What the breakdown does not keep apart is empty in its lines.
func Report(ctx context.Context, store meter.Store, since time.Time, by Breakdown) ([]meter.Line, error) {
	served, err := store.Usage(ctx, since)
	if err != nil {
		return nil, err
	}
	charged, err := store.Charges(ctx, since)
	for _, l := range charged {
		l.Key = RunsKey
		served = append(served, l)
	}
	return Sum(served, by), err
}

// Sum joins the lines that a breakdown does not keep apart, and sorts them by day, key and model.
func Sum(lines []meter.Line, by Breakdown) (sums []meter.Line) {
	keep := func(apart bool, value string) string {
		if apart {
			return value
		}
		return ""
	}
	index := map[[3]string]int{}
	for _, l := range lines {
		id := [3]string{keep(by.Day, l.Day), keep(by.Key, l.Key), keep(by.Model, l.Model)}
		i, seen := index[id]
		if !seen {
			i, index[id], sums = len(sums), len(sums), append(sums, meter.Line{Day: id[0], Key: id[1], Model: id[2]})
		}
		s := &sums[i]
		s.Requests, s.Failed, s.Usage, s.Spent, s.Held = s.Requests+l.Requests, s.Failed+l.Failed, s.Usage.Plus(l.Usage), s.Spent+l.Spent, s.Held+l.Held
	}
	slices.SortFunc(sums, func(a, b meter.Line) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Model, b.Model))
	})
	return sums
}
