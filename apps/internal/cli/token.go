package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/domain/access"
	"github.com/llm-kit-go/llm-kit/ports/token"
)

func (a *app) token() *cobra.Command {
	cmd := group("token", "Manage the tokens of the HTTP API and Studio", a.createToken(), &cobra.Command{
		Use: "list", Short: "List the tokens and their scopes", Args: cobra.NoArgs, RunE: a.withTokens(a.listTokens),
		Example: "  llm-kit token list",
	}, &cobra.Command{
		Use: "revoke NAME", Short: "Revoke a token, at once on every server", Args: cobra.ExactArgs(1),
		Example: "  llm-kit token revoke reviewer",
		RunE: a.withTokens(func(ctx context.Context, tokens token.Store, args []string) error {
			if err := tokens.RevokeToken(ctx, args[0], time.Now()); err != nil {
				return fmt.Errorf("token %q: %w", args[0], err)
			}
			return nil
		}),
	})
	a.storeFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) withTokens(use func(context.Context, token.Store, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := wire.Run(cmd.Context(), a.settings, func(tokens token.Store) error { return use(cmd.Context(), tokens, args) }, wire.Tokens)
		if errors.Is(err, token.ErrExists) || errors.Is(err, token.ErrUnknown) {
			return exit(exitUsage, err)
		}
		return orExit(exitRunner, err)
	}
}

func (a *app) createToken() *cobra.Command {
	var (
		names  []string
		scopes []token.Scope
	)
	cmd := &cobra.Command{
		Use: "create NAME", Short: "Make a token, and print its secret this once", Args: cobra.ExactArgs(1),
		Example: "  llm-kit token create reviewer --scope read,approve",
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			a.settings.CreateStore = true
			scopes, err = access.ParseScopes(names)
			return errors.Join(access.CheckName(args[0]), err)
		},
		RunE: a.withTokens(func(ctx context.Context, tokens token.Store, args []string) error {
			secret, err := access.Issue(ctx, tokens, args[0], scopes)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"name": args[0], "scopes": scopes, "token": secret})
			}
			_, err = fmt.Fprintln(a.stdout, secret)
			return err
		}),
	}
	cmd.Flags().StringSliceVar(&names, "scope", []string{string(token.Read)}, "allow these `SCOPES`: read, approve, and run, which can run commands")
	return cmd
}

func (a *app) listTokens(ctx context.Context, tokens token.Store, _ []string) error {
	all, err := tokens.Tokens(ctx)
	if err != nil {
		return err
	}
	views, rows := make([]map[string]any, len(all)), make([][]string, len(all))
	for i, t := range all {
		status := "active"
		if !t.RevokedAt.IsZero() {
			status = "revoked"
		}
		views[i] = map[string]any{"name": t.Name, "scopes": t.Scopes, "created_at": t.CreatedAt, "revoked": !t.RevokedAt.IsZero()}
		rows[i] = []string{t.Name, status, strings.Trim(fmt.Sprint(t.Scopes), "[]")}
	}
	if a.wantsJSON() {
		return a.printJSON(map[string]any{"tokens": views})
	}
	return a.printTable([]string{"TOKEN", "STATUS", "SCOPES"}, rows)
}
