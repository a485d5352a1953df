package completion

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// DefaultProjectFile is where a project keeps its models, under its root.
const DefaultProjectFile = ".llm-kit/models.yaml"

// Project is a project's model file: the models that it uses, and which of them
// serves each of its purposes.
type Project struct {
	// Path is relative to the project's root. SHA256 is that of the stored bytes.
	Path, SHA256 string
	Rows         []Row
	Selections   map[string]Selection
}

// Row is one model of a project. Its JSON form is that of the file.
type Row struct {
	ID       string `json:"id"`
	Label    string `json:"label"`
	Endpoint string `json:"endpoint"`
	Model    string `json:"model"`
	// Efforts narrows the model's menu. Nil leaves it whole, and empty allows none.
	Efforts   []string     `json:"efforts,omitzero"`
	MaxOutput int          `json:"max_output_tokens,omitempty"`
	Defaults  *RowDefaults `json:"request_defaults,omitempty"`

	// Entry is the registry's entry for Endpoint, as the registry has it.
	Entry route.Entry `json:"-"`
}

// RowDefaults is what a row adds to each request.
type RowDefaults struct {
	Extras map[string]json.RawMessage `json:"extras,omitzero"`
}

// Selection is the row, and the effort, chosen for one purpose.
type Selection struct {
	Model  string   `json:"model"`
	Effort Nullable `json:"effort"`
}

// Nullable is text that JSON shows as null when it is empty.
type Nullable string

// MarshalJSON implements [json.Marshaler].
func (n Nullable) MarshalJSON() ([]byte, error) {
	if n == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(n))
}

// Row returns the row with this id.
func (p *Project) Row(id string) (*Row, error) {
	ids := make([]string, len(p.Rows))
	for i := range p.Rows {
		if ids[i] = p.Rows[i].ID; ids[i] == id {
			return &p.Rows[i], nil
		}
	}
	return nil, fmt.Errorf("%s has no model %q: %s", p.Path, id, spell.Hint(id, ids))
}

// Select returns the selection with this key. One in personal beats the project's.
func (p *Project) Select(key string, personal map[string]Selection) (Selection, error) {
	all := map[string]Selection{}
	maps.Copy(all, p.Selections)
	maps.Copy(all, personal)
	selection, ok := all[key]
	if !ok {
		return selection, fmt.Errorf("%s has no selection %q: %s", p.Path, key, spell.Hint(key, slices.Sorted(maps.Keys(all))))
	}
	return selection, nil
}

// Menu returns the efforts that a call to the row may ask for, lowest first.
func (r *Row) Menu() []string {
	if r.Efforts != nil {
		return r.Efforts
	}
	e := r.Entry
	e.Model = r.Model
	menu, _ := EffortMenu(e)
	return menu
}

// CheckEffort returns an error unless effort is empty or on the row's menu.
func (r *Row) CheckEffort(effort string) error { return checkEffort(r.ID, effort, r.Menu()) }

func (r *Row) extras() map[string]json.RawMessage {
	return cmp.Or(r.Defaults, &RowDefaults{}).Extras
}

// WithModel returns the entry with another model of its endpoint, which may be
// named by an alias. An empty name leaves the entry as it is.
func WithModel(e route.Entry, model string) (route.Entry, error) {
	if model == "" || model == e.Model {
		return e, nil
	}
	full, isAlias := e.Aliases[model]
	// These serve many makers, so a bare name is more likely a mistyped alias.
	if many := e.Kind == route.KindCompatible || onOpenRouter(e); many && !isAlias && !strings.Contains(model, "/") {
		known := append(slices.Sorted(maps.Keys(e.Aliases)), e.Model)
		return e, fmt.Errorf("endpoint %q has no model %q: write MAKER/MODEL, or %s", e.ID, model, spell.Hint(model, known))
	}
	e.SetModel(cmp.Or(full, model))
	return e, nil
}
