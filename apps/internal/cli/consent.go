package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

func (a *app) consent() *cobra.Command {
	var scope string
	changes := route.Consent{}
	show := &cobra.Command{
		Use: "show", Short: "Print the policy, and which layer decided each class", Args: cobra.NoArgs,
		Example: "  llm-kit consent show --scope ci",
		RunE:    func(*cobra.Command, []string) error { return a.misconfigured(a.showConsent(scope)) },
	}
	set := &cobra.Command{
		Use: "set", Short: "Switch cost classes on or off; the others stay as they are", Args: cobra.NoArgs,
		Example: "  llm-kit consent set --metered on\n  llm-kit consent set --scope ci --subscription off",
		RunE: func(*cobra.Command, []string) error {
			if len(changes) == 0 {
				return errors.New("nothing to set: pass --local, --subscription or --metered, with on or off")
			}
			if err := kit.SetConsent(a.settings.Env, scope, changes); err != nil {
				return a.misconfigured(err)
			}
			return a.misconfigured(a.showConsent(scope))
		},
	}
	for _, class := range route.Classes {
		set.Flags().Func(string(class), "switch "+string(class)+" models `on|off`", func(value string) error {
			if changes[class] = value == "on"; value != "on" && value != "off" {
				return errors.New("it must be on or off")
			}
			return nil
		})
	}
	cmd := group("consent", "Choose the cost classes that --consent allows", show, set)
	cmd.Long = `Choose the cost classes that may be called: local, subscription and metered.

The policy binds only a command that is given --consent or --consent-scope.
Until it is changed, it allows all but metered. A scope can only restrict it.`
	cmd.Example = "  llm-kit consent set --metered on\n  llm-kit ask --consent -m openai/gpt-5-mini Hello"
	cmd.PersistentFlags().Func("scope", "the scope `NAME`, in place of the global policy", func(name string) error {
		if scope = name; name == "" {
			return errors.New("a scope needs a name")
		}
		return nil
	})
	a.jsonFlag(cmd)
	return cmd
}

// consentView is a policy as programs read it.
type consentView struct {
	Scope *string `json:"scope"`
	// Source is "file" or "default".
	Source  string                     `json:"source"`
	Path    string                     `json:"path"`
	Classes map[route.Class]rulingView `json:"classes"`
}

type rulingView struct {
	route.Ruling
	// Commands would allow the class.
	Commands []string `json:"commands"`
}

func viewConsent(env kit.Env, scope string) (consentView, error) {
	view := consentView{Source: "default", Path: env.Path(kit.ConsentFile), Classes: map[route.Class]rulingView{}}
	policy, err := kit.LoadConsent(env)
	if err != nil {
		return view, err
	}
	if _, err := os.Stat(view.Path); err == nil {
		view.Source = "file"
	}
	if scope != "" {
		view.Scope = &scope
	}
	for _, class := range route.Classes {
		ruling := rulingView{policy.Rule(scope, class), []string{}}
		if !ruling.Global {
			ruling.Commands = append(ruling.Commands, "llm-kit consent set --"+string(class)+" on")
		}
		if ruling.Scope != nil && !*ruling.Scope {
			ruling.Commands = append(ruling.Commands, "llm-kit consent set --scope "+shellWord(scope)+" --"+string(class)+" on")
		}
		view.Classes[class] = ruling
	}
	_, err = policy.For(scope)
	return view, err
}

func (a *app) showConsent(scope string) error {
	view, err := viewConsent(a.settings.Env, scope)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return a.printJSON(struct {
			consentView
			WritePath string `json:"write_path"`
		}{view, view.Path})
	}
	var rows [][]string
	for _, class := range route.Classes {
		ruling, state := view.Classes[class], "off"
		if ruling.Allowed {
			state = "on"
		}
		rows = append(rows, []string{string(class), state, ruling.Provenance, strings.Join(ruling.Commands, " && ")})
	}
	defer a.notef("The policy is kept in %s. It binds only commands that are given --consent.", view.Path)
	return a.printTable([]string{"CLASS", "STATE", "SET BY", "TO ALLOW"}, rows)
}
