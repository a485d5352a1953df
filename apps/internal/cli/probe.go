package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// exitUnchecked means that a check could not be made, which is not a failed one.
const exitUnchecked = 5

// checkupFlag adds --timeout. The function that it returns gives the checkup once flags are parsed.
func (a *app) checkupFlag(cmd *cobra.Command) func() route.Checkup {
	var checkup route.Checkup
	durationFlag(cmd, "timeout", &checkup.Timeout, "give each check `SECONDS` (default 5)")
	return func() route.Checkup {
		checkup.Dir = a.settings.Env.Dir
		return checkup
	}
}

// probeFault returns the error for the worst of some checks.
func probeFault(found []route.Health) error {
	for _, worst := range []struct {
		reach route.Reach
		code  int
	}{{route.NotReachable, exitFailed}, {route.Unchecked, exitUnchecked}} {
		if i := slices.IndexFunc(found, func(h route.Health) bool { return h.Reach == worst.reach }); i >= 0 {
			return exit(worst.code, errors.New(found[i].Detail))
		}
	}
	return nil
}

func (a *app) provider() *cobra.Command {
	probe := &cobra.Command{
		Use: "probe [ID...]", Short: "Check that providers answer, and list their models",
		Long: `Check that providers answer, and list their models. It costs nothing.

An ID is a registry entry or a kind. With none, it checks your entries and each
kind whose key you have. It exits with 1 if one fails, and 5 if one could not be checked.`,
		Example: "  llm-kit provider probe\n  llm-kit provider probe ollama --json",
	}
	checkup := a.checkupFlag(probe)
	probe.RunE = a.using(func(ctx context.Context, backends kit.Backends, router *route.Router) error {
		entries, err := backends.Endpoints(ctx, probe.Flags().Args())
		if err != nil {
			return err
		}
		found := router.Examine(ctx, checkup(), entries...)
		list, rows := make([]map[string]any, len(found)), make([][]string, len(found))
		for i, health := range found {
			e := entries[i]
			list[i] = map[string]any{"id": e.ID, "kind": e.Kind, "reachability": health, "models": health.Models}
			rows[i] = []string{e.ID, e.Kind, string(health.Reach), health.Detail}
		}
		if err := a.printEither(map[string]any{"providers": list}, []string{"PROVIDER", "KIND", "STATUS", "DETAIL"}, rows); err != nil {
			return err
		}
		return probeFault(found)
	})
	a.jsonFlag(probe)
	a.projectRootFlag(probe)
	cmd := group("provider", "Check providers", probe)
	cmd.Example = "  llm-kit provider probe"
	return cmd
}
