package cli

import (
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/examples/quickstart"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/apps/kit/fileschema"
)

func (a *app) initProject() *cobra.Command {
	var example bool
	cmd := &cobra.Command{
		Use: "init", Short: "Write a starter council, switched off, or the quickstart", Args: cobra.NoArgs,
		Example: "  llm-kit init --quickstart\n  llm-kit init",
		Long: `Write a starter council into .agent-kit, switched off. With --quickstart, write
an example that needs no key into quickstart. Each file has its JSON Schema
beside it, for your editor. A file that exists is left as it is.`,
		RunE: func(*cobra.Command, []string) error {
			dir, files := ".agent-kit", kit.StarterCouncil()
			next := "Name your models, image and checks in " + kit.CouncilConfig + `, set "enabled" to true, and commit. Then: llm-kit orchestrate validate`
			if example {
				dir, files, next = "quickstart", quickstart.Files, "To run it: llm-kit jobs run quickstart/jobs.yaml"
				if _, err := exec.LookPath("go"); err != nil {
					files, next = quickstart.WithoutGo(), "Go is not on your PATH, so the example's check program is commented out, and its schema alone checks the answers.\n"+next
				}
			}
			files, err := fileschema.Attach(files)
			if err != nil {
				return exit(exitRunner, err)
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
