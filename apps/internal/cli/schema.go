package cli

import (
	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit/fileschema"
)

func (a *app) fileSchema() *cobra.Command {
	cmd := &cobra.Command{
		Use: "schema [KIND]", Short: "Print the JSON Schema of a kind of file, for an editor", Args: cobra.MaximumNArgs(1),
		Long: `Print the JSON Schema of a kind of file, or list the kinds. Save it, and name it
in the first line of your file:

  # yaml-language-server: $schema=./jobs.schema.json`,
		Example: "  llm-kit schema\n  llm-kit schema jobs > jobs.schema.json",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return orExit(exitRunner, a.listSchemas())
			}
			kind, err := fileschema.Lookup(args[0])
			if err != nil {
				return err
			}
			_, err = a.stdout.Write(kind.JSON())
			return orExit(exitRunner, err)
		},
	}
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) listSchemas() error {
	var kinds []map[string]string
	var rows [][]string
	for _, k := range fileschema.Kinds() {
		kinds = append(kinds, map[string]string{"kind": k.Name, "file": k.File, "title": k.Title})
		rows = append(rows, []string{k.Name, k.File, k.Title})
	}
	return a.printEither(map[string]any{"kinds": kinds}, []string{"KIND", "USUAL FILE", "HOLDS"}, rows)
}
