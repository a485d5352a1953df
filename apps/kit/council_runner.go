package kit

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/rootfs"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/secret"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// NewCouncilRunner returns the runner of councils. Containers, servers and wrap may
// be nil. Wrap stands around each call to a model, as a recorder does.
func NewCouncilRunner(backends Backends, engine *durable.Engine, containers sandbox.Provider, servers toolserver.Connector, wrap func(llm.Model) llm.Model) *council.Runner {
	env := backends.Keys.Env
	return &council.Runner{
		Engine: engine, Redactor: backends.Keys.Redactor, Consent: env.Consent, Servers: servers,
		Repositories: Repositories(env), Files: rootfs.Open, Keep: keepEvidence,
		Workspaces: env.workspaces(), Containers: containers,
		Connect: func(access council.Access) council.Reach {
			b := backends
			b.Registry = b.Registry.With(withoutOwnCLIs(access.Entries, b.Registry)...)
			if access.Cursor != "" {
				b.Keys.Env.Vars = append(slices.Clone(env.Vars), "LLM_KIT_CURSOR_EXECUTABLE="+access.Cursor)
			}
			var hidden []string
			for _, ref := range access.Credentials {
				if ref.Source == secret.Env {
					b.Keys.Redactor.Add(env.Get(ref.Name))
					hidden = append(hidden, ref.Name)
				}
			}
			router := NewRouter(b, wrap)
			if pacer, shared := engine.Store().(store.Pacer); shared {
				router.PaceBy(pacer)
			}
			return council.Reach{Registry: b.Registry, Router: router, Host: hostSandbox(b, hidden...)}
		},
	}
}

// withoutOwnCLIs drops each bare coding CLI that the user has an entry for. That
// entry may name a model, or keep the work on a local server.
func withoutOwnCLIs(entries []route.Entry, user *route.Registry) []route.Entry {
	return slices.DeleteFunc(entries, func(e route.Entry) bool {
		return e.IsHarness() && slices.ContainsFunc(user.Own(), func(own route.Entry) bool { return own.ID == e.ID && own.Kind == e.Kind })
	})
}

func keepEvidence(root, run, name string, content []byte) error {
	if err := HideCouncilRuntime(root); err != nil {
		return err
	}
	return WriteInProject(root, path.Join(councilRuntime, "runs", run, name), content)
}

// HideCouncilRuntime makes the folder for a project's evidence, which git ignores.
func HideCouncilRuntime(root string) error {
	ignore := path.Join(councilRuntime, ".gitignore")
	if _, err := os.Lstat(path.Join(root, ignore)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return WriteInProject(root, ignore, []byte("*\n"))
}
