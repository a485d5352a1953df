package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

func (a *app) frontdoorKeys() *cobra.Command {
	return group("keys", "Give each user or app a key of its own", a.createKey(), &cobra.Command{
		Use: "list", Short: "List the keys and their limits", Args: cobra.NoArgs,
		Example: "  llm-kit frontdoor keys list",
		RunE: a.withMeter(func(ctx context.Context, store meter.Store, _ []string) error {
			keys, err := store.Keys(ctx)
			if err != nil {
				return err
			}
			return a.printKeys(keys)
		}),
	}, &cobra.Command{
		Use: "revoke NAME", Short: "Revoke a key, within a second on every front door", Args: cobra.ExactArgs(1),
		Example: "  llm-kit frontdoor keys revoke ci",
		RunE: a.withMeter(func(ctx context.Context, store meter.Store, args []string) error {
			err := store.RevokeKey(ctx, args[0], time.Now())
			if errors.Is(err, meter.ErrNoKey) {
				return exit(exitUsage, fmt.Errorf("key %q: %w: see llm-kit frontdoor keys list", args[0], err))
			}
			return err
		}),
	})
}

func (a *app) withMeter(use func(context.Context, meter.Store, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return orExit(exitRunner, wire.Run(cmd.Context(), a.settings, func(store meter.Store) error { return use(cmd.Context(), store, args) }))
	}
}

func (a *app) createKey() *cobra.Command {
	key := meter.Key{Cap: money.Unlimited, Period: meter.Total}
	var requests, tokens int
	var registry string
	cmd := &cobra.Command{
		Use: "create NAME", Short: "Make a key, and print its secret this once", Args: cobra.ExactArgs(1),
		Example: "  llm-kit frontdoor keys create ci --group writer --daily-cap 5 --requests-per-minute 60",
		PreRunE: func(*cobra.Command, []string) error {
			a.settings.CreateStore = true
			return orExit(exitUsage, a.checkGroups(registry, key.Groups))
		},
		RunE: a.withMeter(func(ctx context.Context, store meter.Store, args []string) error {
			key.Name, key.RequestsPerMinute, key.TokensPerMinute = args[0], int64(requests), int64(tokens)
			secret, err := gateway.CreateKey(ctx, store, key)
			if err != nil {
				return exit(exitUsage, err)
			}
			if a.json {
				return a.printJSON(map[string]any{"name": key.Name, "key": secret})
			}
			_, err = fmt.Fprintln(a.stdout, secret)
			return err
		}),
	}
	cmd.Flags().Func("group", "allow only the group `NAME`; give it again for more (default all)", func(name string) error {
		if key.Groups = append(key.Groups, name); strings.TrimSpace(name) == "" {
			return errors.New("a group needs a name")
		}
		return nil
	})
	cmd.Flags().StringVar(&registry, "registry", "", "look for the groups in `FILE`, if the front door reads that one")
	countFlag(cmd, "requests-per-minute", &requests, math.MaxInt32, "allow `N` requests in each minute")
	countFlag(cmd, "tokens-per-minute", &tokens, math.MaxInt32, "allow `N` tokens in each minute")
	for period, span := range map[meter.Period]string{meter.Daily: "each day, in UTC", meter.Monthly: "each month, in UTC", meter.Total: "in all"} {
		cmd.Flags().Func(string(period)+"-cap", "let it spend `USD` "+span, func(s string) (err error) {
			key.Period = period
			key.Cap, err = money.Parse(s)
			return err
		})
	}
	cmd.MarkFlagsMutuallyExclusive("daily-cap", "monthly-cap", "total-cap")
	return cmd
}

// checkGroups refuses a name that would leave a key unable to reach what it was made for.
func (a *app) checkGroups(file string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	env := a.settings.Env
	if file != "" {
		env.Vars = append(slices.Clone(env.Vars), "MODEL_ENDPOINTS_REGISTRY="+file)
	}
	registry, err := kit.LoadRegistry(env)
	if err != nil {
		return err
	}
	var groups []string
	for _, e := range registry.Own() {
		if e.Group != "" && !slices.Contains(groups, e.Group) {
			groups = append(groups, e.Group)
		}
	}
	for _, name := range names {
		switch path := env.Path(kit.RegistryFile); {
		case len(groups) == 0:
			return fmt.Errorf("%s has no groups: add routing: {group: %s} to an entry, or name the front door's file with --registry", path, name)
		case !slices.Contains(groups, name):
			return fmt.Errorf("%s has no group %q: %s", path, name, spell.Hint(name, groups))
		}
	}
	return nil
}

func (a *app) printKeys(keys []meter.Key) error {
	views, rows := []map[string]any{}, [][]string{}
	for _, k := range keys {
		view := map[string]any{"name": k.Name, "groups": k.Groups, "created_at": k.CreatedAt, "revoked": !k.RevokedAt.IsZero()}
		var limits []string
		if k.Cap != money.Unlimited {
			view["cap_usd"], view["cap_period"], limits = k.Cap, k.Period, append(limits, fmt.Sprint(k.Cap, " ", k.Period))
		}
		if k.RequestsPerMinute > 0 {
			view["requests_per_minute"], limits = k.RequestsPerMinute, append(limits, fmt.Sprint(k.RequestsPerMinute, " requests a minute"))
		}
		if k.TokensPerMinute > 0 {
			view["tokens_per_minute"], limits = k.TokensPerMinute, append(limits, fmt.Sprint(k.TokensPerMinute, " tokens a minute"))
		}
		status := "active"
		if !k.RevokedAt.IsZero() {
			status = "revoked"
		}
		views = append(views, view)
		rows = append(rows, []string{k.Name, status, cmp.Or(strings.Join(k.Groups, ", "), "all"), cmp.Or(strings.Join(limits, ", "), "none")})
	}
	if a.wantsJSON() {
		return a.printJSON(map[string]any{"keys": views})
	}
	return a.printTable([]string{"KEY", "STATUS", "GROUPS", "LIMITS"}, rows)
}
