package cli

import (
	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/examples/quickstart"
	"github.com/llm-kit-go/llm-kit/apps/kit"
)

func (a *app) initProject() *cobra.Command {
	var example bool
	cmd := &cobra.Command{
		Use: "init", Short: "Write a starter council, switched off, or the quickstart", Args: cobra.NoArgs,
		Long: `Write a starter council into .agent-kit, switched off. With --quickstart, write
an example that needs no key into quickstart. A file that exists is left as it is.`,
		RunE: func(*cobra.Command, []string) error {
			dir, files := ".agent-kit", kit.StarterCouncil()
			next := "Name your models, image and checks in " + kit.CouncilConfig + `, set "enabled" to true, and commit. Then: llm-kit orchestrate validate`
			if example {
				dir, files, next = "quickstart", quickstart.Files, "To run it, with Go on your PATH: llm-kit jobs run quickstart/jobs.yaml"
			}
			written, kept, err := kit.Scaffold(a.settings.Env.Dir, dir, files)
			if err != nil {
				return exit(exitRunner, err)
			}
			var rows [][]string
			for _, name := range written {
				rows = append(rows, []string{name, "written"})
			}
			for _, name := range kept {
				rows = append(rows, []string{name, "left as it was"})
			}
			defer a.notef("%s", next)
			return orExit(exitRunner, a.printEither(map[string]any{"written": written, "kept": kept}, []string{"FILE", "WAS"}, rows))
		},
	}
	cmd.Flags().BoolVar(&example, "quickstart", false, "write the quickstart instead")
	a.jsonFlag(cmd)
	return cmd
}
