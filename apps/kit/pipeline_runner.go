package kit

import (
	"path/filepath"

	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// NewPipelineRunner returns a runner whose validators run on this machine, with no
// model's key in their environment. MCP may be nil.
func NewPipelineRunner(backends Backends, router *route.Router, engine *durable.Engine, mcp toolserver.Connector) *pipeline.Runner {
	env := backends.Keys.Env
	return &pipeline.Runner{
		Engine: engine, Registry: backends.Registry, Router: router, Consent: env.Consent, MCP: mcp,
		Launcher: launcher.Launcher{}, Env: env.Without(keyVariables(backends.Registry)...),
	}
}

// NewPipelineWorker returns a worker that reads a pipeline's tools and commands from
// this machine's copy of its file. The rest of the file is not looked at, since it
// has come through the store.
func NewPipelineWorker(env Env, runner *pipeline.Runner) *pipeline.Worker {
	return &pipeline.Worker{Runner: runner, LoadGear: func(path string) (steps []pipeline.Step, err error) {
		source, err := yamlfile.Read(path)
		if err != nil {
			return nil, err
		}
		r, top := pipelineReader{env: env, dir: filepath.Dir(path)}, pipelineFields(source.Root)
		r.readServers(top)
		for _, item := range top.Get("steps").Items() {
			steps = append(steps, r.readGear(stepFields(item)))
		}
		return steps, source.Err()
	}}
}
