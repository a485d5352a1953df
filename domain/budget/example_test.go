package budget_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// A call whose bill is unknown keeps its reservation as held, which counts against the cap.
func ExampleAccount() {
	ctx, worst := context.Background(), 60*money.Cent
	account := budget.NewAccount(money.Dollar, budget.Cost{})

	for _, cost := range []budget.Cost{{Spent: 10 * money.Cent}, {Held: worst}} {
		if account.Reserve(ctx, worst) == nil {
			account.Settle(worst, cost)
		}
	}
	fmt.Println(account.Left(), errors.Is(account.Reserve(ctx, worst), budget.ErrExhausted))
	// Output: $0.30 true
}
