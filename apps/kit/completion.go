package kit

import (
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/disktree"
	"github.com/llm-kit-go/llm-kit/domain/completion"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// NewCaller returns what serves requests of protocols 1 and 2.
func NewCaller(env Env, router *route.Router) completion.Caller {
	return completion.Caller{Router: router, Consent: env.Consent}
}

// ProjectRoot is a [completion.Root] on this machine.
type ProjectRoot struct {
	disktree.Tree
	Registry *route.Registry
}

// Project implements [completion.Root].
func (r ProjectRoot) Project(name string) (*completion.Project, error) {
	return loadProject(r.Tree, name, r.Registry)
}

// Personal implements [completion.Root].
func (r ProjectRoot) Personal(project *completion.Project) (map[string]completion.Selection, error) {
	return loadPersonal(r.Tree, project)
}

// InProject returns the surroundings with another project's directory. A user's
// file that a variable names by a relative path stays where it was.
func (e Env) InProject(dir string) Env {
	moved := Env{Vars: slices.Clone(e.Vars), Dir: dir}
	for _, f := range []UserFile{RegistryFile, KeysFile, ConsentFile, OverridesFile} {
		if e.Get(f.override) != "" {
			moved.Vars = append(moved.Vars, f.override+"="+e.Path(f))
		}
	}
	return moved
}
