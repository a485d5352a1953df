package kit

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/disktree"
	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/completion"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// ErrInvalidProject is in the chain of each error about what a project's model
// file says, as opposed to where the file is.
var ErrInvalidProject = errors.New("invalid")

// reservedExtras are the fields that a call itself decides.
var reservedExtras = []string{"model", "messages", "stream", "api_key", "reasoning_effort"}

// loadProject reads a project's model file, which must lie under root and be
// reached through no symbolic link.
func loadProject(root disktree.Tree, name string, registry *route.Registry) (*completion.Project, error) {
	rel, data, err := readUnder(root, name)
	if err != nil {
		return nil, err
	}
	return ParseProject(rel, data, registry)
}

// ParseProject reads the YAML or JSON text of the model file at rel.
func ParseProject(rel string, data []byte, registry *route.Registry) (*completion.Project, error) {
	project := &completion.Project{Path: rel, SHA256: fmt.Sprintf("%x", sha256.Sum256(data))}
	return project, parseVersioned(rel, data, []string{"catalog", "selections"}, func(top yamlfile.Fields) {
		lines := map[string]int{}
		for _, node := range top.Get("catalog").Items() {
			row := readRow(node, registry)
			if first, taken := lines[row.ID]; taken && row.ID != "" {
				node.Fail("duplicate id %q, first used on line %d", row.ID, first)
			}
			lines[row.ID], project.Rows = node.Line(), append(project.Rows, row)
		}
		project.Selections = readSelections(top.Get("selections"), project)
	})
}

// PersonalFile returns the name of the file of personal selections that goes with
// a model file.
func PersonalFile(rel string) string { return strings.TrimSuffix(rel, path.Ext(rel)) + ".local.yaml" }

// loadPersonal reads the selections in a project's [PersonalFile], which need not exist.
func loadPersonal(root disktree.Tree, project *completion.Project) (map[string]completion.Selection, error) {
	_, data, err := readUnder(root, PersonalFile(project.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return ParsePersonal(data, project)
}

// ParsePersonal reads the text of a project's [PersonalFile].
func ParsePersonal(data []byte, project *completion.Project) (selections map[string]completion.Selection, err error) {
	err = parseVersioned(PersonalFile(project.Path), data, []string{"selections"}, func(top yamlfile.Fields) {
		selections = readSelections(top.Get("selections"), project)
	})
	return selections, err
}

func readUnder(root disktree.Tree, name string) (rel string, data []byte, err error) {
	abs, err := root.File(name)
	if err != nil {
		return "", nil, err
	}
	f, err := os.Open(abs)
	if err != nil {
		return "", nil, err
	}
	defer f.Close()
	rel, _ = root.Rel(name) // File has accepted the name.
	data, err = io.ReadAll(io.LimitReader(f, yamlfile.MaxBytes+1))
	return filepath.ToSlash(rel), data, err
}

func parseVersioned(rel string, data []byte, keys []string, read func(yamlfile.Fields)) error {
	file, err := yamlfile.Parse(rel, data)
	if err == nil {
		top := file.Root.Fields(append(keys, "version")...)
		if version := top.Get("version"); !version.Present() {
			version.Missing("the file needs version: 1")
		} else if string(version.JSON()) != "1" {
			version.Want("the number 1")
		}
		read(top)
		err = file.Err()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidProject, err)
	}
	return nil
}

func readRow(node yamlfile.Node, registry *route.Registry) completion.Row {
	f := node.Fields("id", "label", "endpoint", "model", "efforts", "max_output_tokens", "request_defaults")
	row := completion.Row{
		ID: readName(f.Get("id")), Label: readName(f.Get("label")), Endpoint: readName(f.Get("endpoint")), Model: readName(f.Get("model")),
		MaxOutput: f.Get("max_output_tokens").Int(1, maxCount),
	}
	if defaults := f.Get("request_defaults"); defaults.Present() {
		row.Defaults = &completion.RowDefaults{Extras: readRowExtras(defaults.Fields("extras").Get("extras"))}
	}
	if row.Endpoint == "" || row.Model == "" {
		return row
	}
	var err error
	if row.Entry, err = registry.Lookup(row.Endpoint); err != nil && slices.Contains(route.Kinds(), row.Endpoint) {
		row.Entry, err = registry.Lookup(row.Endpoint + "/" + row.Model)
	}
	f.Get("endpoint").Check(err)
	if efforts := f.Get("efforts"); efforts.Present() && err == nil {
		row.Efforts = readEfforts(efforts, &row)
	}
	return row
}

// readName reads text that must be there, with no space around it.
func readName(node yamlfile.Node) string {
	name := node.Text()
	if !node.Present() {
		node.Missing("%s is missing", node.Name)
	} else if node.IsBlank() || name != strings.TrimSpace(name) {
		node.Fail("%s must not be blank, or start or end with a space", node.Name)
	}
	return name
}

func readRowExtras(node yamlfile.Node) map[string]json.RawMessage {
	for _, extra := range node.Entries() {
		if slices.Contains(reservedExtras, extra.Name) {
			extra.Fail("%s is decided by the call, and cannot be an extra", extra.Name)
		}
		isEffort := func(n yamlfile.Node) bool { return n.Name == "reasoning_effort" }
		if extra.Name == "chat_template_kwargs" && extra.IsMap() && slices.ContainsFunc(extra.Entries(), isEffort) {
			extra.Fail("reasoning_effort is decided by the call, and cannot be an extra")
		}
	}
	return node.Object()
}

func readEfforts(node yamlfile.Node, row *completion.Row) []string {
	efforts, menu, last := []string{}, row.Menu(), -1
	for _, item := range node.Items() {
		effort := readName(item)
		at := slices.Index(menu, effort)
		if item.Check(row.CheckEffort(effort)); at >= 0 && at <= last {
			item.Fail("efforts must be listed once each, in the order %s", strings.Join(menu, ", "))
		}
		efforts, last = append(efforts, effort), at
	}
	return efforts
}

func readSelections(node yamlfile.Node, project *completion.Project) map[string]completion.Selection {
	selections := map[string]completion.Selection{}
	for _, entry := range node.Entries() {
		if entry.Name == "" || entry.Name != strings.TrimSpace(entry.Name) {
			entry.Fail("a selection's key must not be blank, or start or end with a space")
		}
		f := entry.Fields("model", "effort")
		model, effort := readName(f.Get("model")), ""
		if f.Get("effort").Present() {
			effort = readName(f.Get("effort"))
		}
		// A row with no entry has its own fault, and no menu to go by.
		if row, err := project.Row(model); err != nil && model != "" {
			f.Get("model").Check(err)
		} else if err == nil && row.Entry.ID != "" {
			f.Get("effort").Check(row.CheckEffort(effort))
		}
		selections[entry.Name] = completion.Selection{Model: model, Effort: completion.Nullable(effort)}
	}
	return selections
}
