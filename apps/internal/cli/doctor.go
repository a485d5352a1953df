package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

func (a *app) doctor() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Say what is usable here, and how to mend what is not", Args: cobra.NoArgs,
		Long: `Say what is usable here, and how to mend what is not.

It reads your files, shows each key to its own service, asks the coding CLIs about
their logins, and looks for local servers and a Docker engine. It calls no model.
The exit code is 0 if a model is usable and nothing that you set up is broken.`,
		Example: "  llm-kit doctor",
	}
	checkup := a.checkupFlag(cmd)
	cmd.RunE = a.using(func(ctx context.Context, keys kit.Keys, containers sandbox.Provider) error {
		findings := append(kit.Diagnose(ctx, keys, checkup()), kit.CheckContainers(ctx, containers, checkup()))
		healthy := kit.Healthy(findings)
		if !a.wantsJSON() {
			a.printFindings(findings)
		} else if err := a.printJSON(map[string]any{"ok": healthy, "checks": findings}); err != nil {
			return err
		}
		if !healthy {
			return exit(exitFailed, errors.New(diagnosis(findings)))
		}
		return nil
	})
	a.jsonFlag(cmd)
	a.projectRootFlag(cmd)
	return cmd
}

// diagnosis sums up findings that are not healthy.
func diagnosis(findings []kit.Finding) string {
	var broken []string
	for _, f := range findings {
		if f.Verdict == kit.Broken {
			broken = append(broken, f.Name)
		}
	}
	if len(broken) > 0 {
		return "set up, but broken: " + strings.Join(broken, ", ")
	}
	return "no model is usable yet, and one is enough: store a key, start a local server or install a coding CLI"
}

// printFindings is no table, since a table would cut the advice short.
func (a *app) printFindings(findings []kit.Finding) {
	widest := 0
	for _, f := range findings {
		widest = max(widest, len(f.Name))
	}
	for i, f := range findings {
		if i > 0 && f.Topic != findings[i-1].Topic {
			fmt.Fprintln(a.stdout)
		}
		head, text := fmt.Sprintf("%-6s  %-*s  ", f.Verdict, widest, oneLine(f.Name)), f.Detail
		if f.Fix != "" {
			text += "\n→ " + f.Fix
		}
		fmt.Fprintln(a.stdout, head+strings.ReplaceAll(inert(text), "\n", "\n"+strings.Repeat(" ", len(head))))
	}
}
