package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit"
)

func (a *app) version() *cobra.Command {
	cmd := &cobra.Command{
		Use: "version", Short: "Say which build this is", Args: cobra.NoArgs,
		Long: `Say which build this is. A release is in package mode, and has a version and a tag.
Any other build is in source mode.`,
		Example: "  llm-kit version --json",
		RunE: func(*cobra.Command, []string) error {
			info, _ := debug.ReadBuildInfo()
			build := kit.Identify(info)
			if a.wantsJSON() {
				return a.printJSON(map[string]any{
					"mode": build.Mode, "version": orNull(build.Version), "tag": orNull(build.Tag),
					"commit": orNull(build.Commit), "modified": build.Modified, "go": runtime.Version(),
				})
			}
			_, err := fmt.Fprintln(a.stdout, "llm-kit", build)
			return err
		},
	}
	a.jsonFlag(cmd)
	return cmd
}
