package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

func (a *app) models() *cobra.Command {
	cmd := group("models", "List, check and choose among models",
		a.modelsEndpoints(), a.modelsProbe(), a.modelsList(), a.modelsDescribe(), a.modelsResolve(),
		a.modelsCatalog(), a.modelsProject(), a.modelsUsage(), a.recordHalt(), a.clearHalt(),
	)
	cmd.Example = "  llm-kit models endpoints\n  llm-kit models describe sonnet,luna --consent"
	a.jsonFlag(cmd)
	a.projectRootFlag(cmd)
	return cmd
}

func (a *app) modelsEndpoints() *cobra.Command {
	cmd := &cobra.Command{
		Use: "endpoints", Short: "List the registry: your entries, then the built-in ones", Args: cobra.NoArgs,
		Example: "  llm-kit models endpoints --verify",
	}
	verify := cmd.Flags().Bool("verify", false, "also check that each one answers")
	checkup := a.checkupFlag(cmd)
	cmd.RunE = a.using(func(ctx context.Context, backends kit.Backends, router *route.Router) error {
		entries := backends.Registry.Entries()
		var found []route.Health
		if *verify {
			found = router.Examine(ctx, checkup(), entries...)
		}
		header := []string{"ID", "KIND", "MODEL", "CLASS"}
		views, capabilities, rows := map[string]any{}, map[string]any{}, make([][]string, len(entries))
		for i, e := range entries {
			view, class := viewEntry(e), e.Class()
			if *verify {
				class = router.Classify(ctx, e, checkup().Dir)
			}
			view["cost"], views[e.ID] = viewClass(class), view
			if rows[i] = []string{e.ID, e.Kind, e.Model, cmp.Or(string(class.Class), notProbed)}; *verify {
				view["reachability"], rows[i] = found[i], append(rows[i], string(found[i].Reach), found[i].Detail)
			}
		}
		// A record is an adapter's, so it is taken from an entry that adds nothing of its own.
		for _, kind := range append([]string{route.KindCompatible}, route.HarnessKinds...) {
			plain, _ := route.NewEntry(kind+"/", kind, "")
			can, err := router.Capabilities(ctx, plain)
			if err != nil {
				return err
			}
			capabilities[plain.Adapter()] = can
		}
		if *verify {
			header = append(header, "STATUS", "DETAIL")
		}
		return a.printEither(map[string]any{
			"default": orNull(backends.Registry.Default), "endpoints": views, "capabilities": capabilities, "notes": []string{},
		}, header, rows)
	})
	return cmd
}

func (a *app) modelsProbe() *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use: "probe", Short: "Check one entry: exit 0 if it answers, 1 if not, 5 if the check failed", Args: cobra.NoArgs,
		Example: "  llm-kit models probe --endpoint sonnet",
	}
	endpointFlag(cmd, &id)
	checkup := a.checkupFlag(cmd)
	cmd.RunE = a.using(func(ctx context.Context, backends kit.Backends, router *route.Router) error {
		e, err := backends.Endpoint(id)
		if err != nil {
			return err
		}
		found, view := router.Examine(ctx, checkup(), e), viewEntry(e)
		view["endpoint"], view["reachability"] = e.ID, found[0]
		err = a.printEither(view, []string{"ID", "STATUS", "DETAIL"}, [][]string{{e.ID, string(found[0].Reach), found[0].Detail}})
		return cmp.Or(err, probeFault(found))
	})
	return cmd
}

func (a *app) modelsList() *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use: "list", Short: "List the model names that the registry has for one entry", Args: cobra.NoArgs,
		Long:    "List the model names that the registry has for one entry.\nFor all that its service offers, see llm-kit provider probe.",
		Example: "  llm-kit models list --endpoint openrouter",
		RunE: a.using(func(backends kit.Backends) error {
			e, err := backends.Endpoint(id)
			if err != nil {
				return err
			}
			names := e.Aliases
			if names == nil && e.Model != "" {
				names = map[string]string{e.ID: e.Model}
			}
			var rows [][]string
			for _, name := range slices.Sorted(maps.Keys(names)) {
				rows = append(rows, []string{name, names[name]})
			}
			return a.printEither(map[string]any{"endpoint": e.ID, "kind": entryKind(e), "models": names}, []string{"NAME", "MODEL"}, rows)
		}),
	}
	endpointFlag(cmd, &id)
	return cmd
}
