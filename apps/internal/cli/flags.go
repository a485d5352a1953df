package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/contracts/modeldecl"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// The flags that several verbs share. Each is checked as it is parsed. In a
// usage text, cobra takes the word in back quotes as the name of the value.

func modelFlag(cmd *cobra.Command, ids *[]string, usage string) {
	cmd.Flags().FuncP("model", "m", usage, appendIDs(ids))
}

// appendIDs reads a flag that lists model ids, and that may be given again.
func appendIDs(ids *[]string) func(string) error {
	return func(list string) error {
		more, err := modeldecl.Split(list)
		if err == nil {
			*ids, err = modeldecl.Parse(append(*ids, more...))
		}
		return err
	}
}

func budgetFlag(cmd *cobra.Command, limit **money.USD, usage string) {
	cmd.Flags().Func("budget", usage, func(s string) error {
		amount, err := budget.ParseCap(s)
		*limit = &amount
		return err
	})
}

func durationFlag(cmd *cobra.Command, name string, d *time.Duration, usage string) {
	cmd.Flags().Func(name, usage, func(s string) (err error) {
		*d, err = kit.ParseDuration(s)
		return err
	})
}

func countFlag(cmd *cobra.Command, name string, n *int, most int, usage string) {
	cmd.Flags().Func(name, usage, func(s string) (err error) {
		if *n, err = strconv.Atoi(s); err != nil || *n < 1 || *n > most {
			return fmt.Errorf("it must be a whole number from 1 to %d", most)
		}
		return nil
	})
}

func temperatureFlag(cmd *cobra.Command, temperature **float64) {
	cmd.Flags().Func("temperature", "sampling temperature `T`, from 0 to 2", func(s string) error {
		if t, err := strconv.ParseFloat(s, 64); err == nil && t >= 0 && t <= 2 {
			*temperature = &t
			return nil
		}
		return errors.New("it must be a number from 0 to 2")
	})
}

func consentFlags(cmd *cobra.Command, choice *route.ConsentChoice) {
	flags := cmd.Flags()
	flags.BoolVar(&choice.Policy, "consent", false, "call only the cost classes that 'llm-kit consent' allows")
	flags.Func("consent-scope", "as --consent, narrowed by the scope `NAME`", func(scope string) error {
		if choice.Policy, choice.Scope = true, scope; scope == "" {
			return errors.New("a scope needs a name")
		}
		return nil
	})
	flags.Func("allow", "call only these cost `CLASSES`: local, subscription, metered", func(list string) error {
		classes, err := route.ParseClasses(list)
		choice.Allow = append(choice.Allow, classes...)
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("allow", "consent")
	cmd.MarkFlagsMutuallyExclusive("allow", "consent-scope")
}

// consentWords returns the flags that make a choice again, for a command to paste.
func consentWords(choice route.ConsentChoice) (words []string) {
	switch {
	case choice.Scope != "":
		return []string{"--consent-scope", shellWord(choice.Scope)}
	case choice.Policy:
		return []string{"--consent"}
	}
	for _, class := range choice.Allow {
		words = append(words, "--allow", string(class))
	}
	return words
}

func (a *app) recordFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.settings.Record, "record", "", "save the model calls in `FILE`, for --model replay/FILE")
}

func (a *app) storeFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().Var(wire.StoreFlag{Settings: &a.settings}, "store",
		"the store's `FILE` or postgres:// URL (default $LLM_KIT_STORE, else .llm-kit/state/store.db)")
}

func (a *app) projectRootFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().Func("project-root", "the project's `DIR` (default the current one)", func(dir string) error {
		env := &a.settings.Env
		*env = env.InProject(env.Abs(env.Dir, dir))
		if info, err := os.Stat(env.Dir); err != nil || !info.IsDir() {
			return errors.New("it is not a directory")
		}
		return nil
	})
}

func endpointFlag(cmd *cobra.Command, id *string) {
	cmd.PersistentFlags().StringVar(id, "endpoint", "", "a registry `ID` or a kind (default your registry's default)")
}
