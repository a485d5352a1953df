package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing/fstest"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile"
	"github.com/llm-kit-go/llm-kit/apps/examples/quickstart"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/apps/kit/fileschema"
)

// starter is files for init to write, and what the user does with them.
type starter struct {
	// root is the directory that holds dir. Zero means the project.
	root, dir string
	files     fs.FS
	next      string
}

func (a *app) initProject() *cobra.Command {
	var example, jobs, registry bool
	var table tablefile.File
	cmd := &cobra.Command{
		Use: "init", Short: "Write a starter pipeline, job file, registry or council, or the quickstart", Args: cobra.NoArgs,
		Example: "  llm-kit init --quickstart\n  llm-kit init --pipeline tickets.csv\n  llm-kit init --jobs\n  llm-kit init",
		Long: `Write files to start from. With no flag, that is a council in .agent-kit, switched off.
Each file has its JSON Schema beside it, for your editor. A file that exists is left as it is.`,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			s := councilStarter()
			switch {
			case table.Path == "" && table.Sheet+table.Encoding != "":
				return errors.New("--sheet and --encoding are for --pipeline TABLE")
			case example:
				s = quickstartStarter()
			case jobs:
				s = oneFile("jobs.yaml", kit.StarterJobs, "Write your prompts, contracts and sandbox in jobs.yaml. Then: llm-kit jobs run jobs.yaml --run-id night")
			case registry:
				s, err = a.registryStarter()
			case cmd.Flags().Changed("pipeline"):
				s, err = a.pipelineStarter(cmd.Context(), table)
			}
			if err == nil {
				err = a.scaffold(s)
			}
			return orExit(exitRunner, err)
		},
	}
	cmd.Flags().BoolVar(&example, "quickstart", false, "write an example that needs no key into quickstart")
	cmd.Flags().StringVar(&table.Path, "pipeline", "", "write a pipeline.yaml that classifies the rows of `TABLE`")
	cmd.Flags().StringVar(&table.Sheet, "sheet", "", "the `NAME` of that table's sheet, if it has several")
	cmd.Flags().StringVar(&table.Encoding, "encoding", "", "the `NAME` of that table's encoding, such as windows-1252 (default UTF-8)")
	cmd.Flags().BoolVar(&jobs, "jobs", false, "write a jobs.yaml that fixes bugs in this repository")
	cmd.Flags().BoolVar(&registry, "registry", false, "write your model-endpoints.yaml, for servers that need an entry")
	cmd.MarkFlagsMutuallyExclusive("quickstart", "pipeline", "jobs", "registry")
	a.jsonFlag(cmd)
	return cmd
}

func councilStarter() starter {
	return starter{
		dir: ".agent-kit", files: kit.StarterCouncil(),
		next: "Name your models, image and checks in " + kit.CouncilConfig + `, set "enabled" to true, and commit. Then: llm-kit orchestrate validate`,
	}
}

func quickstartStarter() starter {
	s := starter{dir: "quickstart", files: quickstart.Files, next: "To run it: llm-kit jobs run quickstart/jobs.yaml"}
	if _, err := exec.LookPath("go"); err != nil {
		s.files, s.next = quickstart.WithoutGo(), "Go is not on your PATH, so the example's check program is commented out, and its schema alone checks the answers.\n"+s.next
	}
	return s
}

func oneFile(name, content, next string) starter {
	return starter{dir: ".", files: fstest.MapFS{name: {Data: []byte(content)}}, next: next}
}

func (a *app) pipelineStarter(ctx context.Context, table tablefile.File) (starter, error) {
	content, err := kit.StarterPipeline(ctx, a.settings.Env, table)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w\nTo name a sheet or an encoding here, add --sheet or --encoding", err)
	}
	return oneFile("pipeline.yaml", content, "Write your own labels, prompt and model in pipeline.yaml. Then try it: llm-kit pipeline plan pipeline.yaml --sample 20"), err
}

func (a *app) registryStarter() (starter, error) {
	path := a.settings.Env.Path(kit.RegistryFile)
	if path == "" {
		return starter{}, errors.New("there is no home directory to keep the registry in: set HOME")
	}
	s := oneFile(filepath.Base(path), kit.StarterRegistry, "Describe your models in "+path+". Then: llm-kit doctor")
	s.root = filepath.Dir(path)
	return s, os.MkdirAll(s.root, 0o700)
}

func (a *app) scaffold(s starter) error {
	files, err := fileschema.Attach(s.files)
	if err != nil {
		return err
	}
	written, kept, err := kit.Scaffold(a.settings.Env.Abs(a.settings.Env.Dir, filepath.Clean(s.root)), s.dir, files)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, name := range written {
		rows = append(rows, []string{name, "written"})
	}
	for _, name := range kept {
		rows = append(rows, []string{name, "left as it was"})
	}
	defer a.notef("%s", s.next)
	return a.printEither(map[string]any{"written": written, "kept": kept}, []string{"FILE", "WAS"}, rows)
}
