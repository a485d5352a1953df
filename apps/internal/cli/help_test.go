package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// parse takes a command line as far as cobra does before it runs the command.
func parse(args []string) (*cobra.Command, error) {
	cmd, rest, err := new(app).root().Find(args)
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	cmd.FParseErrWhitelist.UnknownFlags = false
	if err := cmd.ParseFlags(rest); err != nil {
		return nil, err
	}
	if rest = cmd.Flags().Args(); cmd.HasSubCommands() && len(rest) > 0 {
		return nil, fmt.Errorf("%s has no verb %q", cmd.CommandPath(), rest[0])
	}
	return cmd, errors.Join(cmd.ValidateArgs(rest), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

// shown returns the path of each command that an example runs.
func shown(example string) (paths []string, err error) {
	script, err := syntax.NewParser().Parse(strings.NewReader(example), "")
	if err != nil {
		return nil, err
	}
	// What an inner command prints is taken to be the time, as date +%s gives it.
	shell := &expand.Config{CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
		_, err := fmt.Fprint(w, time.Now().Unix())
		return err
	}}
	for node := range syntax.Preorder(script) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || call.Args[0].Lit() != "llm-kit" {
			continue
		}
		args, err := expand.Fields(shell, call.Args[1:]...)
		if err != nil {
			return nil, err
		}
		cmd, err := parse(args)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", args, err)
		}
		paths = append(paths, cmd.CommandPath())
	}
	return paths, nil
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		path := cmd.CommandPath()
		paths, err := shown(cmd.Example)
		switch {
		case err != nil:
			t.Errorf("the example of %s: %v", path, err)
		case cmd.Short == "":
			t.Errorf("%s has no Short", path)
		case !slices.ContainsFunc(paths, func(shown string) bool { return strings.HasPrefix(shown+" ", path+" ") }):
			t.Errorf("%s needs an Example that runs it", path)
		}
		for _, sub := range cmd.Commands() {
			if !sub.Hidden {
				visit(sub)
			}
		}
	}
	visit(new(app).root())
}

func TestAWrongExampleDoesNotParse(t *testing.T) {
	for _, example := range []string{
		"llm-kit job run jobs.yaml", "llm-kit jobs start jobs.yaml", "llm-kit jobs run", "llm-kit jobs run jobs.yaml --nope x",
		"llm-kit jobs --nope", "true | llm-kit ask --budget lots Hello", "x=$(llm-kit ask --allow local --consent Hello)", "llm-kit ask 'Hello",
	} {
		if _, err := shown(example); err == nil {
			t.Errorf("%s: no error", example)
		}
	}
}
