package durable

import (
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// billed returns what a try cost, and the tokens that it bought.
func billed(out *route.Outcome) store.Totals {
	totals := store.Totals{Spent: out.Cost.Spent, Held: out.Cost.Held}
	if out.Response != nil && out.Response.Usage != nil {
		totals.Usage = *out.Response.Usage
	}
	return totals
}

func (f *Facts) charge(model string, change store.Totals) {
	if change != (store.Totals{}) {
		f.Charges = append(f.Charges, store.Charge{Unit: f.unit, Model: model, At: time.Now(), Totals: change})
	}
}

// sumCharges makes one charge of those in a commit that have the same run, unit
// and model and belong to no record. A million calls then leave a few thousand.
func sumCharges(writes []store.Write) {
	var sums []*store.Write
	for i := range writes {
		w := &writes[i]
		if len(w.Records) > 0 || len(w.Charges) != 1 {
			continue
		}
		c := w.Charges[0]
		at := slices.IndexFunc(sums, func(sum *store.Write) bool {
			return sum.Run == w.Run && sum.Charges[0].Unit == c.Unit && sum.Charges[0].Model == c.Model
		})
		if at < 0 {
			// The writer's own slice goes on to its observer.
			w.Charges, sums = []store.Charge{c}, append(sums, w)
			continue
		}
		sum := &sums[at].Charges[0]
		sum.Totals, w.Charges = sum.Plus(c.Totals), nil
	}
}
