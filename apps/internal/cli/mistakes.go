package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// explainUsage rewords the parser's complaints about flags and arguments. No argument
// is repeated but a would-be verb, since one may be a key.
func explainUsage(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				names = append(names, f.Name)
			}
		})
		if meant, ok := spell.Nearest(unknown.GetSpecifiedName(), names); ok && unknown.GetSpecifiedShortnames() == "" {
			return fmt.Errorf("%w: did you mean --%s?", err, meant)
		}
		return err
	}
	args := cmd.Flags().Args()
	says := func(start string) bool { return strings.HasPrefix(err.Error(), start) }
	if refusal := cmd.ValidateArgs(args); refusal == nil || !says(refusal.Error()) || !says("accepts ") && !says("requires ") && !says("unknown command ") {
		return err
	}
	form := cmd.CommandPath() + strings.TrimPrefix(cmd.Use, cmd.Name())
	needed := slices.DeleteFunc(strings.Fields(cmd.Use)[1:], func(word string) bool { return word[0] == '[' || word[0] == '-' })
	switch {
	case len(args) < len(needed):
		return fmt.Errorf("%s is missing: write %s", strings.TrimSuffix(needed[len(args)], "..."), form)
	case cmd.HasSubCommands() && len(args) > 0:
		return unknownVerb(cmd, args[0])
	}
	return fmt.Errorf("there are too many arguments: write %s", form)
}

// unknownVerb prefers a command that is known by that very word to one that is spelt like it.
func unknownVerb(parent *cobra.Command, word string) error {
	var verbs, meant []string
	consider := func(cmd *cobra.Command) {
		if !cmd.Hidden && (cmd.Name() == word || slices.Contains(cmd.SuggestFor, word)) {
			meant = append(meant, "'"+cmd.CommandPath()+"'")
		}
	}
	for _, sub := range parent.Commands() {
		verbs = append(verbs, sub.Name())
		consider(sub)
	}
	for _, top := range parent.Root().Commands() {
		if parent.HasParent() {
			consider(top)
			continue
		}
		for _, sub := range top.Commands() {
			consider(sub)
		}
	}
	if len(meant) > 0 {
		return fmt.Errorf("unknown command %q: did you mean %s?", word, strings.Join(meant, " or "))
	}
	return fmt.Errorf("unknown command %q: %s", word, spell.Hint(word, verbs))
}
