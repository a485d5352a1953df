package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/adapters/disktree"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/completion"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/receipt"
)

const projectSchema = "llm-kit.project-models/v1"

type projectOptions struct {
	kit.ProjectEditor
	personal                  bool
	input, key, model, effort string
}

func (o *projectOptions) fileFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&o.File, "file", completion.DefaultProjectFile, "the project's model `FILE`, under its root")
}

func (a *app) modelsProject() *cobra.Command {
	var o projectOptions
	verb := func(name, short, example string, run func(*projectOptions) error) *cobra.Command {
		return &cobra.Command{
			Use: name, Short: short, Args: cobra.NoArgs, Example: "  llm-kit models project " + name + example,
			RunE: a.using(func(registry *route.Registry) error { return a.inProject(&o, registry, run) }),
		}
	}
	show := verb("show", "Print the model file, with your personal selections applied", "", a.showProject)
	validate := verb("validate", "Check a document without writing it", " --input .llm-kit/models.yaml", func(o *projectOptions) error {
		o.DryRun = true
		return a.writeProject(o)
	})
	write := verb("write", "Replace the model file or your personal one, or set one personal selection",
		" --input - < models.json\n  llm-kit models project write --layer local --key notes.summary --model fast", a.writeProject)
	remove := verb("clear", "Remove one personal selection", " --key notes.summary", func(o *projectOptions) error {
		if o.personal = true; o.key == "" {
			return fmt.Errorf("%w: --key is needed", kit.ErrInvalidProject)
		}
		edit, err := o.Select(o.key, nil)
		return a.printEdit(o, edit, err)
	})
	for _, cmd := range []*cobra.Command{validate, write} {
		cmd.Flags().StringVar(&o.input, "input", "", "read the JSON or YAML document from `FILE`, or with - from stdin")
		cmd.Flags().Func("layer", "the project's file or your personal one: `tracked|local` (default tracked)", func(s string) error {
			if o.personal = s == "local"; s != "local" && s != "tracked" {
				return errors.New("it must be tracked or local")
			}
			return nil
		})
	}
	for _, cmd := range []*cobra.Command{write, remove} {
		cmd.Flags().StringVar(&o.key, "key", "", "the personal selection's `KEY`")
		cmd.Flags().Func("if-match", "refuse unless the file still has this `SHA256`", func(s string) error {
			if o.IfMatch = s; len(s) != 64 {
				return errors.New("it must be the 64 hexadecimal digits that show prints")
			}
			return nil
		})
	}
	write.Flags().StringVar(&o.model, "model", "", "with --key, the catalogue row's `ID`")
	write.Flags().StringVar(&o.effort, "effort", "", "with --key, the effort's `LEVEL`")
	cmd := group("project", "Read and change the project's model file", show, validate, write, remove)
	cmd.Example = "  llm-kit models project show"
	o.fileFlag(cmd)
	return cmd
}

// inProject runs a verb on the model file, and gives a refusal its code.
func (a *app) inProject(o *projectOptions, registry *route.Registry, run func(*projectOptions) error) (err error) {
	o.Env, o.Registry = a.settings.Env, registry
	if o.Tree, err = disktree.Open(o.Env.Dir); err == nil {
		err = run(o)
	}
	if err == nil || !a.wantsJSON() {
		return err
	}
	code := "invalid"
	for cause, name := range map[error]string{
		receipt.ErrOutside: "path", kit.ErrStale: "stale", receipt.ErrSymlink: "symlink", fs.ErrNotExist: "missing",
	} {
		if errors.Is(err, cause) {
			code = name
		}
	}
	return a.exitWithJSON(exitUsage, map[string]any{"kind": "project-models", "code": code, "message": a.settings.Redactor.String(err.Error())})
}

func (a *app) writeProject(o *projectOptions) error {
	switch whole := o.input != "" && o.key+o.model+o.effort == ""; {
	case o.personal && o.key != "" && o.model != "" && o.input == "":
		edit, err := o.Select(o.key, &completion.Selection{Model: o.model, Effort: completion.Nullable(o.effort)})
		return a.printEdit(o, edit, err)
	case !whole:
		return fmt.Errorf("%w: give either --input, or --layer local with --key and --model", kit.ErrInvalidProject)
	}
	document, err := a.readInput(o.input)
	if err != nil {
		return err
	}
	write := o.Write
	if o.personal {
		write = o.WritePersonal
	}
	edit, err := write([]byte(document))
	return a.printEdit(o, edit, err)
}

// printEdit prints a change, unless it ended in err.
func (a *app) printEdit(o *projectOptions, edit kit.Edit, err error) error {
	if err != nil {
		return err
	}
	view, outcome := map[string]any{"schema": projectSchema, "path": edit.Path, "selections": edit.Selections}, "unchanged"
	if o.personal {
		view["layer"], view["dropped_defaults"] = "local", edit.Dropped
	} else {
		view["catalog_rows"] = edit.Rows
	}
	if o.DryRun {
		view["valid"], view["canonical_sha256"] = true, orNull(edit.SHA256)
	} else {
		view["changed"], view["deleted"], view["sha256"] = edit.Changed, edit.Deleted, orNull(edit.SHA256)
	}
	switch {
	case o.DryRun:
		outcome = "valid"
	case edit.Deleted:
		outcome = "deleted"
	case edit.Changed:
		outcome = "written"
	}
	return a.printEither(view, []string{"FILE", "RESULT"}, [][]string{{edit.Path, outcome}})
}
