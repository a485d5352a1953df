package cli

import (
	"context"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
)

func (a *app) runs() *cobra.Command {
	limit := 20
	cmd := &cobra.Command{
		Use: "runs", Short: "List the latest runs in the store", Args: cobra.NoArgs, SuggestFor: []string{"list", "ls"},
		Example: "  llm-kit runs --limit 5",
		RunE: a.withEngine(func(ctx context.Context, engine *durable.Engine, _ []string) error {
			runs, err := engine.List(ctx, limit)
			if err != nil {
				return err
			}
			list, rows := make([]map[string]any, len(runs)), make([][]string, len(runs))
			for i, r := range runs {
				list[i] = runView(r)
				spend := describeSpend(budget.Cost{Spent: r.Totals.Spent, Held: r.Totals.Held})
				rows[i] = []string{r.ID, r.Kind, r.CreatedAt.Local().Format(time.DateTime), string(r.Status), spend, r.Reason}
			}
			if a.wantsJSON() {
				return a.printJSON(map[string]any{"runs": list, "store": a.settings.StorePath()})
			}
			return a.printTable([]string{"RUN", "KIND", "STARTED", "STATUS", "COST", "WHY"}, rows)
		}),
	}
	countFlag(cmd, "limit", &limit, math.MaxInt32, "list up to `N` runs (default 20)")
	a.storeFlag(cmd)
	a.jsonFlag(cmd)
	cmd.AddCommand(a.runVerbs()...)
	cmd.AddCommand(a.runsPrune(), a.runsDelete())
	return cmd
}

func runView(r durable.Summary) map[string]any {
	return map[string]any{
		"id": r.ID, "kind": r.Kind, "status": r.Status, "created_at": event.At(r.CreatedAt),
		"spent_usd": r.Totals.Spent, "held_usd": r.Totals.Held,
	}
}
