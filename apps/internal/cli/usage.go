package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/frontdoor/spool"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/meter"
)

func (a *app) usage() *cobra.Command {
	days, by := 30, gateway.Breakdown{Day: true, Key: true, Model: true}
	cmd := &cobra.Command{
		Use: "usage", Short: "Show tokens and cost by day, key and model, for the front door and for runs", Args: cobra.NoArgs,
		Example: "  llm-kit usage --days 7 --by key",
		RunE: a.withMeter(func(ctx context.Context, store meter.Store, _ []string) error {
			if err := spool.Recover(ctx, a.settings.SpoolDir(), store); err != nil {
				a.notef("llm-kit: %v", err)
			}
			since := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-days)
			lines, err := gateway.Report(ctx, store, since, by)
			if err != nil {
				return err
			}
			return a.printUsage(since, lines)
		}),
	}
	countFlag(cmd, "days", &days, 10_000, "cover the last `N` days, in UTC (default 30)")
	cmd.Flags().Func("by", "keep apart only these `COLUMNS`: day, key, model", func(list string) error {
		by = gateway.Breakdown{}
		columns := map[string]*bool{"day": &by.Day, "key": &by.Key, "model": &by.Model}
		for name := range strings.SplitSeq(list, ",") {
			if columns[name] == nil {
				return fmt.Errorf("unknown column %q: %s", name, spell.Hint(name, []string{"day", "key", "model"}))
			}
			*columns[name] = true
		}
		return nil
	})
	a.storeFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printUsage(since time.Time, lines []meter.Line) error {
	total := append(gateway.Sum(lines, gateway.Breakdown{}), meter.Line{})[0]
	if a.wantsJSON() {
		views := []map[string]any{}
		for _, l := range lines {
			views = append(views, usageView(l))
		}
		return a.printJSON(map[string]any{"since": since.Format(time.DateOnly), "usage": views, "total": usageView(total)})
	}
	total.Day = "total"
	var rows [][]string
	for _, l := range append(lines, total) {
		rows = append(rows, []string{
			l.Day, l.Key, l.Model, fmt.Sprint(l.Requests), fmt.Sprint(l.Failed), fmt.Sprint(l.Usage.Prompt()), fmt.Sprint(l.Usage.Output),
			describeSpend(budget.Cost{Spent: l.Spent, Held: l.Held}),
		})
	}
	return a.printTable([]string{"DAY", "KEY", "MODEL", "REQUESTS", "FAILED", "INPUT", "OUTPUT", "COST"}, rows)
}

func usageView(l meter.Line) map[string]any {
	u := l.Usage
	view := map[string]any{
		"requests": l.Requests, "failed": l.Failed, "spent_usd": l.Spent, "held_usd": l.Held,
		"input_tokens": u.Input, "cache_read_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite,
		"output_tokens": u.Output, "reasoning_tokens": u.Reasoning,
	}
	for name, value := range map[string]string{"day": l.Day, "key": l.Key, "model": l.Model} {
		if value != "" {
			view[name] = value
		}
	}
	return view
}
