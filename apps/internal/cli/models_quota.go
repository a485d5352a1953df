package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// longestHalt is past any billing period, and catches a time in milliseconds.
const longestHalt = 366 * 24 * time.Hour

func resetsAt(halt *route.Halt) any {
	if halt == nil {
		return nil
	}
	return halt.Until.Unix()
}

func viewHalt(e route.Entry, halt route.Halt) map[string]any {
	return map[string]any{"status": route.OutOfQuota, "pool": e.Pool(), "detail": halt.String(), "resets_at": resetsAt(&halt)}
}

func (a *app) modelsUsage() *cobra.Command {
	cmd := &cobra.Command{
		Use: "usage", Short: "List the entries whose quota is spent, and until when", Args: cobra.NoArgs,
		Example: "  llm-kit models usage",
		RunE: a.using(func(registry *route.Registry, router *route.Router) error {
			verdicts, rows := map[string]any{}, [][]string{}
			for _, e := range registry.Entries() {
				if halt, halted := router.Halted(e); halted {
					verdicts[e.ID] = map[string]any{"provider": e.Kind, "budget": viewHalt(e, halt)}
					rows = append(rows, []string{e.ID, string(halt.Kind), halt.Until.Local().Format(time.DateTime)})
				}
			}
			return a.printEither(map[string]any{"pinned": false, "verdicts": verdicts}, []string{"ID", "HALT", "UNTIL"}, rows)
		}),
	}
	// Scripts pass it to get a fresh reading, which every reading here is.
	cmd.Flags().Bool("no-pin", false, "")
	cmd.Flags().Lookup("no-pin").Hidden = true
	return cmd
}

func (a *app) recordHalt() *cobra.Command {
	kinds := map[string]llm.ErrorKind{"quota": llm.Quota, "credit": llm.NoCredit}
	kind, until := "quota", time.Now().Add(route.QuotaRest)
	cmd := &cobra.Command{
		Use: "record-halt ID", Short: "Have every process pass over an entry whose quota or credit is spent", Args: cobra.ExactArgs(1),
		Long:    "Have every process pass over an entry whose quota or credit is spent.\nAll models of one coding CLI's login halt together.",
		Example: "  llm-kit models record-halt sonnet\n  llm-kit models record-halt luna --resets-at $(($(date +%s) + 3600))",
	}
	cmd.Flags().Func("kind", "what is spent: `quota|credit` (default quota)", func(s string) error {
		if kind = s; kinds[s] == "" {
			return errors.New("it must be quota or credit")
		}
		return nil
	})
	cmd.Flags().Func("resets-at", "when it resets, in Unix `SECONDS` (default in 5 hours)", func(s string) error {
		seconds, err := strconv.ParseInt(s, 10, 64)
		if until = time.Unix(seconds, 0); err != nil || time.Until(until) <= 0 || time.Until(until) > longestHalt {
			return errors.New("it must be a time within the next year, in seconds since 1970")
		}
		return nil
	})
	cmd.RunE = a.using(func(registry *route.Registry, env kit.Env) error {
		e, err := registry.Lookup(cmd.Flags().Arg(0))
		if err != nil {
			return err
		}
		halt := route.Halt{Kind: kinds[kind], Until: until}
		if err := (kit.Quotas{Env: env}).Record(e.Pool(), halt); err != nil {
			return exit(exitFailed, err)
		}
		return a.printEither(map[string]any{"entry": e.ID, "kind": kind, "recorded": true, "budget": viewHalt(e, halt)},
			[]string{"ID", "STATE"}, [][]string{{e.ID, halt.String()}})
	})
	return cmd
}

func (a *app) clearHalt() *cobra.Command {
	cmd := &cobra.Command{
		Use: "clear-halt ID", Short: "Forget that an entry's quota or credit was spent", Args: cobra.ExactArgs(1),
		Example: "  llm-kit models clear-halt sonnet",
	}
	cmd.RunE = a.using(func(registry *route.Registry, router *route.Router, env kit.Env) error {
		e, err := registry.Lookup(cmd.Flags().Arg(0))
		if err != nil {
			return err
		}
		_, halted := router.Halted(e)
		if err := (kit.Quotas{Env: env}).Forget(e.Pool()); err != nil {
			return exit(exitFailed, err)
		}
		return a.printEither(map[string]any{"entry": e.ID, "cleared": halted}, []string{"ID", "CLEARED"}, [][]string{{e.ID, strconv.FormatBool(halted)}})
	})
	return cmd
}
