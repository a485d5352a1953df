package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/ports/secret"
)

func (a *app) credential() *cobra.Command {
	var ref secret.Ref
	// No error here quotes an argument, which may be the key itself.
	oneRef := func(_ *cobra.Command, args []string) (err error) {
		if len(args) != 1 {
			return errors.New("give one reference, env:NAME or keychain:account; a value comes from a prompt or stdin")
		}
		ref, err = secret.ParseRef(args[0])
		return err
	}
	set := &cobra.Command{
		Use: "set env:NAME|keychain:ACCOUNT", Short: "Store a key, read from a masked prompt or stdin", Args: oneRef,
		Example: "  llm-kit credential set env:OPENAI_API_KEY\n  pass show acme | llm-kit credential set keychain:acme",
		RunE: a.using(func(ctx context.Context, keys kit.Keys) error {
			value, err := a.readSecret(ctx, ref.String())
			if err != nil {
				return err
			}
			return a.saveKey(ctx, keys, ref, value)
		}),
	}
	remove := &cobra.Command{
		Use: "delete env:NAME|keychain:ACCOUNT", Short: "Remove a stored key", Args: oneRef,
		Example: "  llm-kit credential delete keychain:acme",
		RunE: a.using(func(ctx context.Context, keys kit.Keys) error {
			if err := keys.Delete(ctx, ref); err != nil {
				return exit(exitFailed, err)
			}
			a.noteKey(ctx, keys, ref, "Removed %s from %s.")
			return nil
		}),
	}
	cmd := group("credential", "Store and remove keys", set, remove)
	cmd.Long = `Store and remove keys. env:NAME is kept in your private .env file, and
keychain:ACCOUNT in the system's keychain, where an entry's key_ref finds it.`
	cmd.Example = "  llm-kit credential set env:OPENAI_API_KEY"
	return cmd
}

func (a *app) saveKey(ctx context.Context, keys kit.Keys, ref secret.Ref, value string) error {
	if err := keys.Save(ctx, ref, value); err != nil {
		return exit(exitFailed, err)
	}
	a.noteKey(ctx, keys, ref, "Stored %s in %s.")
	return nil
}

// noteKey says what was done to a key and where, and whether that will take effect.
func (a *app) noteKey(ctx context.Context, keys kit.Keys, ref secret.Ref, format string) {
	if ref.Source == secret.Keychain {
		a.notef(format, "the key", "the system's keychain")
		return
	}
	a.notef(format, ref.Name, keys.Env.Path(kit.KeysFile))
	if source := keys.Shadow(ctx, ref); source != "" {
		a.notef("Calls from here use the value from %s, which comes first.", source)
	}
}
