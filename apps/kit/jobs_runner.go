package kit

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/git"
	"github.com/llm-kit-go/llm-kit/adapters/host"
	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/adapters/rootfs"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// NewJobRunner returns a runner whose commands on this machine have no model's key
// in their environment. Containers serves the jobs that name an image, and may be nil.
func NewJobRunner(backends Backends, router *route.Router, engine *durable.Engine, containers sandbox.Provider) *job.Runner {
	env := backends.Keys.Env
	return &job.Runner{
		Engine: engine, Registry: backends.Registry, Router: router, Redactor: backends.Keys.Redactor, Consent: env.Consent,
		Host: hostSandbox(backends), Containers: containers,
		Repositories: Repositories(env), Files: rootfs.Open, Workspaces: env.workspaces(),
	}
}

// hostSandbox runs commands on this machine, without the models' keys or the further variables named.
func hostSandbox(backends Backends, hidden ...string) sandbox.Provider {
	vars := backends.Keys.Env.Without(append(keyVariables(backends.Registry), hidden...)...)
	// An outer run's variables must not pass for this one's.
	vars = slices.DeleteFunc(vars, func(v string) bool { return strings.HasPrefix(v, "JOB_KIT_") })
	return host.Provider{Launcher: launcher.Launcher{}, Env: vars}
}

// workspaces returns the directory for worktrees, or "" for a user with no home.
func (e Env) workspaces() string {
	if data := e.userDir("XDG_DATA_HOME", filepath.Join(".local", "share")); data != "" {
		return filepath.Join(data, "workspaces")
	}
	return ""
}

// Repositories opens the user's git repositories.
func Repositories(env Env) workspace.Opener {
	return git.New(git.Config{Launcher: launcher.Launcher{}, Env: env.Vars})
}
