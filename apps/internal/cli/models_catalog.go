package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/completion"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// selectionView is one purpose's model, once the personal file has had its say.
type selectionView struct {
	Effective completion.Selection  `json:"effective"`
	Default   *completion.Selection `json:"default"`
	// Source is "default" or "override".
	Source string `json:"source"`
}

// viewProject loads the model file, and returns what show and catalog both print.
func viewProject(o *projectOptions) (*completion.Project, map[string]selectionView, map[string]any, error) {
	project, err := o.Project(o.File)
	if err != nil {
		return nil, nil, nil, err
	}
	personal, err := o.Personal(project)
	resolved := map[string]selectionView{}
	for key, selection := range project.Selections {
		resolved[key] = selectionView{selection, &selection, "default"}
	}
	for key, selection := range personal {
		if selection != resolved[key].Effective {
			resolved[key] = selectionView{selection, resolved[key].Default, "override"}
		}
	}
	digest := o.PersonalDigest(project)
	return project, resolved, map[string]any{
		"path": project.Path, "sha256": project.SHA256, "resolved_selections": resolved,
		"local": map[string]any{"path": kit.PersonalFile(project.Path), "present": digest != "", "sha256": orNull(digest), "selections": personal},
	}, err
}

func (a *app) showProject(o *projectOptions) error {
	project, resolved, view, err := viewProject(o)
	if err != nil {
		return err
	}
	view["schema"], view["document"] = projectSchema, kit.ProjectDocument(project)
	var rows [][]string
	for _, key := range slices.Sorted(maps.Keys(resolved)) {
		s := resolved[key]
		rows = append(rows, []string{key, s.Effective.Model, string(s.Effective.Effort), s.Source})
	}
	return a.printEither(view, []string{"SELECTION", "MODEL", "EFFORT", "SOURCE"}, rows)
}

func (a *app) modelsCatalog() *cobra.Command {
	var o projectOptions
	cmd := &cobra.Command{
		Use: "catalog", Short: "List the project's models, with their efforts and cost classes", Args: cobra.NoArgs,
		Example: "  llm-kit models catalog --probe-auth",
	}
	o.fileFlag(cmd)
	probe := cmd.Flags().Bool("probe-auth", false, "ask the coding CLIs about their logins, which decide their class")
	cmd.RunE = a.using(func(ctx context.Context, registry *route.Registry, router *route.Router) error {
		return a.inProject(&o, registry, func(o *projectOptions) error {
			return a.printCatalog(o, func(e route.Entry) route.Classified {
				if *probe {
					return router.Classify(ctx, e, o.Env.Dir)
				}
				return e.Class()
			})
		})
	})
	return cmd
}

func (a *app) printCatalog(o *projectOptions, classify func(route.Entry) route.Classified) error {
	project, _, view, err := viewProject(o)
	if err != nil {
		return err
	}
	var models []any
	var rows [][]string
	var notes []string
	for _, row := range project.Rows {
		e, err := completion.WithModel(row.Entry, row.Model)
		if err != nil {
			notes = append(notes, row.ID+": "+err.Error())
		}
		if row.MaxOutput > 0 && e.IsHarness() {
			notes = append(notes, row.ID+": a coding CLI takes no output cap, so max_output_tokens has no effect")
		}
		class := classify(e)
		models = append(models, struct {
			completion.Row
			Kind         string         `json:"kind"`
			Adapter      string         `json:"adapter"`
			Efforts      []string       `json:"efforts"`
			EffortSource string         `json:"effort_source"`
			Delivery     map[string]any `json:"effort_delivery"`
			Modes        []string       `json:"modes"`
			Cost         map[string]any `json:"cost"`
		}{row, entryKind(e), e.Adapter(), row.Menu(), effortSource(row, e), viewDelivery(e), e.Modes(), viewClass(class)})
		rows = append(rows, []string{row.ID, row.Endpoint, row.Model, cmp.Or(string(class.Class), notProbed), strings.Join(row.Menu(), " ")})
	}
	view["schema"], view["models"], view["selections"], view["notes"] = "llm-kit.model-catalog/v1", models, project.Selections, notes
	view["consent"] = consentNote(route.ConsentChoice{})
	return a.printEither(view, []string{"ID", "ENDPOINT", "MODEL", "CLASS", "EFFORTS"}, rows)
}

// effortSource says where a row's menu of efforts comes from.
func effortSource(row completion.Row, e route.Entry) string {
	menu, exact := completion.EffortMenu(e)
	source := "library-endpoint-style"
	switch {
	case row.Efforts != nil && len(row.Efforts) == 0:
		return "project-no-effort"
	case exact:
		source = "library-model"
	case len(menu) == 0:
		return "none"
	}
	if row.Efforts != nil {
		source += "+project-subset"
	}
	return source
}
