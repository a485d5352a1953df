package kit

import (
	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// NewJobRunner returns a runner whose checks run on this machine, with no
// model's key in their environment.
func NewJobRunner(backends Backends, router *route.Router, engine *durable.Engine) *job.Runner {
	env := backends.Keys.Env
	return &job.Runner{
		Engine: engine, Registry: backends.Registry, Router: router, Launcher: launcher.Launcher{},
		Redactor: backends.Keys.Redactor, Env: env.Without(KeyVariables(backends.Registry)...), Consent: env.Consent,
	}
}
