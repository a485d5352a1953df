package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/domain/completion"
	"github.com/llm-kit-go/llm-kit/domain/schema"
)

func (a *app) completion() *cobra.Command {
	cmd := group("completion", "Make one call for another program, in JSON", a.complete(), a.requestSchema(), a.repairJSON())
	cmd.Example = `  echo '{"protocol": 2, "model": "fast", "prompt": "Hello"}' | llm-kit completion complete --request-file -`
	return cmd
}

func (a *app) requestSchema() *cobra.Command {
	protocol := 1
	cmd := &cobra.Command{
		Use: "request-schema", Short: "Print the keys that a request may have", Args: cobra.NoArgs,
		Example: "  llm-kit completion request-schema --protocol 2",
		RunE:    func(*cobra.Command, []string) error { return a.printJSON(completion.Describe(protocol)) },
	}
	countFlag(cmd, "protocol", &protocol, 2, "the protocol's `NUMBER`: 1, the default, or 2")
	return cmd
}

func (a *app) repairJSON() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use: "repair-json --schema-file FILE", Short: "Mend the nearly valid JSON on stdin, without a model", Args: cobra.NoArgs,
		Example: "  llm-kit completion repair-json --schema-file schema.json < answer.txt",
		RunE: func(*cobra.Command, []string) error {
			if path == "" {
				return errors.New("--schema-file is needed")
			}
			return a.misconfigured(a.repair(path))
		},
	}
	cmd.Flags().StringVar(&path, "schema-file", "", "the JSON Schema's `FILE`")
	return cmd
}

func (a *app) repair(schemaFile string) error {
	text, err := a.readInput(schemaFile)
	if err != nil {
		return err
	}
	want, err := schema.CompileSubset([]byte(text))
	if err != nil {
		return fmt.Errorf("%s: %w", schemaFile, err)
	}
	answer, err := a.readInput("-")
	if err != nil {
		return err
	}
	repair := want.Repair(answer)
	return a.printJSON(map[string]any{"protocol": 1, "status": repair.Status, "text": repair.Text, "edits": repair.Edits, "reason": repair.Reason})
}

// readInput reads a text file, or with "-" stdin.
func (a *app) readInput(path string) (string, error) {
	if path == "-" {
		return readText(a.stdin, "stdin")
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return readText(f, path)
}
