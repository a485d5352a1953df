package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

type accountOptions struct {
	endpoint   string
	noValidate bool
}

func (a *app) account() *cobra.Command {
	var o accountOptions
	withEntry := func(use func(context.Context, kit.Keys, route.Entry, accountOptions) error) func(*cobra.Command, []string) error {
		return a.using(func(ctx context.Context, backends kit.Backends) error {
			e, err := backends.KeyHolder(o.endpoint)
			if err != nil {
				return err
			}
			return use(ctx, backends.Keys, e, o)
		})
	}
	status := &cobra.Command{
		Use: "status", Short: "Say whether an endpoint accepts its key", Args: cobra.NoArgs,
		Long: `Say whether an endpoint accepts its key. The check costs nothing.

With --json the exit code is 0, and the verdict is in "state". Otherwise it is 1
for a key that is missing, refused or out of credit, and 2 if there was no verdict.`,
		Example: "  llm-kit account status --endpoint openai", RunE: withEntry(a.accountStatus),
	}
	which := &cobra.Command{
		Use: "which", Short: "Say where an endpoint's key comes from", Args: cobra.NoArgs,
		Example: "  llm-kit account which --endpoint openai", RunE: withEntry(a.accountWhich),
	}
	setKey := &cobra.Command{
		Use: "set-key", Short: "Check and store an endpoint's key, read from a masked prompt or stdin",
		Example: "  llm-kit account set-key --endpoint openrouter", RunE: withEntry(a.accountSetKey),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 || cmd.Flags().Changed("key") {
				return errors.New("a key on the command line shows in the process list and the shell's history: type it at the prompt, or pipe it in")
			}
			return nil
		},
	}
	setKey.Flags().String("key", "", "")
	setKey.Flags().Lookup("key").Hidden = true
	for _, cmd := range []*cobra.Command{status, setKey} {
		cmd.Flags().BoolVar(&o.noValidate, "no-validate", false, "do not show the key to the endpoint")
	}
	a.jsonFlag(status)
	cmd := group("account", "Check, locate and store an endpoint's key", status, which, setKey)
	cmd.Example = "  llm-kit account status --endpoint openai"
	endpointFlag(cmd, &o.endpoint)
	a.projectRootFlag(cmd)
	return cmd
}

func (a *app) accountStatus(ctx context.Context, keys kit.Keys, e route.Entry, o accountOptions) error {
	account, err := keys.Account(ctx, e, !o.noValidate)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		digest := ""
		if account.Key.Value != "" {
			digest = fmt.Sprintf("%x", sha256.Sum256([]byte(account.Key.Value)))
		}
		err = a.printJSON(map[string]any{
			"schema": "llm-kit.account-status/v1", "state": account.State, "error": orNull(account.Problem),
			"endpoint": e.ID, "base_url": e.BaseURL, "key_env": orNull(e.KeyEnv), "key_sha256": orNull(digest),
			"source": account.Place, "source_path": orNull(account.Path),
			"set_key_command": "llm-kit account set-key --endpoint " + shellWord(e.ID), "user_env_file": keys.Env.Path(kit.KeysFile),
		})
	} else {
		err = a.printTable([]string{"ENDPOINT", "STATE", "KEY FROM"}, [][]string{{e.ID, string(account.State), describePlace(account)}})
	}
	if err != nil || a.json {
		return err
	}
	return accountFault(account.State, account.Problem)
}

func accountFault(state kit.AccountState, problem string) error {
	switch state {
	case kit.AccountOK, kit.KeyPresent:
		return nil
	case kit.CheckFailed:
		return exit(exitUsage, fmt.Errorf("the key could not be checked, which --no-validate leaves out: %s", problem))
	}
	return exit(exitFailed, errors.New(problem))
}

func describePlace(account kit.Account) string {
	if account.Path == "" {
		return account.Place
	}
	return account.Place + ": " + account.Path
}

func (a *app) accountWhich(ctx context.Context, keys kit.Keys, e route.Entry, _ accountOptions) error {
	account, err := keys.Account(ctx, e, false)
	if err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, describePlace(account))
	return accountFault(account.State, account.Problem)
}

func (a *app) accountSetKey(ctx context.Context, keys kit.Keys, e route.Entry, o accountOptions) error {
	ref, err := kit.KeyRef(e)
	if err != nil {
		return err
	}
	value, err := a.readSecret(ctx, ref.String())
	if err == nil && !o.noValidate {
		err = accountFault(keys.Validate(ctx, e, value))
	}
	if err != nil {
		return err
	}
	return a.saveKey(ctx, keys, ref, value)
}
