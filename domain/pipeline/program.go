package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/slots"
	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// program is a pipeline bound to its input's columns and to the registry.
type program struct {
	*Pipeline
	// columns are the input's, of which there are inputs, and then the steps'.
	columns []string
	inputs  int
	// key is the place of the key column, or -1.
	key   int
	steps []*step
	// prompted holds the places of the input's columns that any prompt uses.
	prompted []int
}

// indexOf returns the place of a column, or -1.
func indexOf(columns []string, name string) int {
	folded := table.Fold(name)
	return slices.IndexFunc(columns, func(c string) bool { return table.Fold(c) == folded })
}

// indexer is [indexOf] for many names.
func indexer(columns []string) func(name string) int {
	after := make(map[string]int, len(columns))
	for i, name := range slices.Backward(columns) {
		after[table.Fold(name)] = i + 1
	}
	return func(name string) int { return after[table.Fold(name)] - 1 }
}

// expected returns the names by which the pipeline may refer to its input's columns.
func (p *Pipeline) expected() (names []string) {
	if p.Key != "" {
		names = []string{p.Key}
	}
	for _, s := range p.Steps {
		_, used, _ := slots.Split(s.System + "\n" + s.Prompt) // A fault is reported when the step is compiled.
		names = append(names, used...)
	}
	return names
}

func (p *Pipeline) check() error {
	switch {
	case p.Name == "" || p.Input == nil || p.Output == nil:
		return errors.New("a pipeline needs a name, an input and an output")
	case len(p.Steps) == 0:
		return errors.New("a pipeline needs a step")
	case p.Deadline != Deadline{} && !p.Batch:
		return errors.New("a deadline is for batches, since live calls are made as soon as they can be: set batch, or leave it out")
	}
	return nil
}

// compile finds every fault that needs no more than the input's header.
func compile(p *Pipeline, header []string, registry *route.Registry) (*program, error) {
	prog := &program{Pipeline: p, inputs: len(header), key: indexOf(header, p.Key)}
	if p.Key == "" {
		prog.key = -1
	} else if prog.key < 0 {
		return nil, fmt.Errorf("%s has no column %q for the key: %s", p.Input, p.Key, spell.Hint(p.Key, header))
	}
	owners := map[string]string{}
	claim := func(owner string, columns ...string) error {
		for _, name := range columns {
			switch first, taken := owners[table.Fold(name)]; {
			case taken && first == owner:
				return fmt.Errorf("%s has two columns named %q: rename one", owner, name)
			case taken:
				return fmt.Errorf("%s and %s both have a column %q: rename one", first, owner, name)
			}
			owners[table.Fold(name)] = owner
		}
		return nil
	}
	if err := cmp.Or(claim("the output", prog.ownColumns()...), claim(p.Input.String(), header...)); err != nil {
		return nil, err
	}
	prog.columns = slices.Clone(header)
	for _, def := range p.Steps {
		s, err := prog.compileStep(def, registry)
		if err == nil {
			err = claim("step "+def.ID, s.columns...)
		}
		if err != nil {
			return nil, def.blame(err)
		}
		prog.steps, prog.columns = append(prog.steps, s), append(prog.columns, s.columns...)
	}
	return prog, nil
}

func (s *Step) blame(err error) error {
	return fmt.Errorf("%s %q: %w", strings.TrimPrefix(s.Place+": step", ": "), s.ID, err)
}

// ownColumns returns those that follow the steps'.
func (p *program) ownColumns() []string {
	if p.key < 0 {
		return []string{StatusColumn, ErrorColumn, IDColumn}
	}
	return []string{StatusColumn, ErrorColumn}
}

// find returns what a name stands for, among the input and the steps so far.
func (p *program) find(name string) (slot, error) {
	known := slices.Clone(p.columns[:p.inputs])
	if i := indexOf(known, name); i >= 0 {
		return slot{column: i}, nil
	}
	id, property, dotted := strings.Cut(name, ".")
	for _, s := range p.steps {
		if table.Fold(id) == table.Fold(s.ID) {
			if i := indexOf(s.columns, property); i >= 0 && s.spread {
				return slot{column: s.first + i, step: s}, nil
			} else if !dotted {
				return slot{column: s.first, step: s, whole: s.spread}, nil
			}
		}
		known = append(known, s.ID)
		for _, column := range s.columns {
			if s.spread {
				known = append(known, s.ID+"."+column)
			}
		}
	}
	return slot{}, fmt.Errorf("it is no column of %s, and no earlier step's answer: %s", p.Input, spell.Hint(name, known))
}
