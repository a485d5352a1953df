package durable

import (
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Charge implements route.Charger.
func (j *callJournal) Charge(reserved money.USD, cost budget.Cost, usage llm.Usage) error {
	f := j.unit.run.facts(j.unit.ID)
	if j.charge(f, store.Totals{Reserved: reserved, Spent: cost.Spent, Held: cost.Held, Usage: usage}); f.Charges == nil {
		return nil
	}
	return j.unit.run.commit(f)
}
