package wire

import (
	"errors"

	"go.uber.org/fx"

	"github.com/llm-kit-go/llm-kit/adapters/docker"
	"github.com/llm-kit-go/llm-kit/adapters/keychain"
	"github.com/llm-kit-go/llm-kit/adapters/mcp"
	"github.com/llm-kit-go/llm-kit/adapters/replay"
	"github.com/llm-kit-go/llm-kit/apps/internal/frontdoor"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/worker"
	"github.com/llm-kit-go/llm-kit/ports/dispatch"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/secret"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// Models provides the registry, keys and the call path.
func Models() fx.Option {
	return fx.Module("models", fx.Provide(
		kit.LoadRegistry,
		func() secret.Store { return keychain.Store{} },
		func(env kit.Env, redactor *redact.Redactor, keychain secret.Store) kit.Keys {
			return kit.Keys{Env: env, Redactor: redactor, Keychain: keychain}
		},
		func(s Settings, keys kit.Keys, registry *route.Registry) kit.Backends {
			return kit.Backends{Keys: keys, Registry: registry, Door: frontdoor.Private(keys), Store: s.StorePath()}
		},
		recorder,
		watchedRouter,
	))
}

func recorder(s Settings, closers *closers) (func(llm.Model) llm.Model, error) {
	if s.Record == "" {
		return nil, nil
	}
	// Only real keys are masked, so that a replay gives the answers that a run gave.
	r, err := replay.Create(s.Env.Abs(s.Env.Dir, s.Record), s.Redactor.Known)
	if err != nil {
		return nil, err
	}
	closers.add(r.Close)
	return r.Wrap, nil
}

// Durable provides the store and the engine.
func Durable() fx.Option { return fx.Module("durable", fx.Provide(openStore, meterOf, durable.New)) }

// meterOf gives the front door the store that runs have.
func meterOf(s store.Store) (meter.Store, error) {
	if m, ok := s.(meter.Store); ok {
		return m, nil
	}
	return nil, errors.New("this store keeps no keys or usage")
}

// Jobs provides the job runner.
func Jobs() fx.Option {
	return fx.Module("jobs", fx.Decorate(paced), fx.Provide(containers, kit.NewJobRunner))
}

// containers returns the user's Docker engine, which is not dialled until it is used.
func containers(env kit.Env, closers *closers) sandbox.Provider {
	engine := docker.New(docker.Config{
		Host: env.Get("DOCKER_HOST"), Context: env.Get("DOCKER_CONTEXT"), ConfigDir: env.Get("DOCKER_CONFIG"),
		Home: env.Get("HOME"), RuntimeDir: env.Get("XDG_RUNTIME_DIR"),
	})
	closers.add(engine.Close)
	return engine
}

// Pipelines provides the pipeline runner, and its worker.
func Pipelines() fx.Option {
	return fx.Module("pipelines", fx.Decorate(paced), fx.Provide(kit.NewPipelineRunner, kit.NewPipelineWorker))
}

// Councils provides a project's council, and the runner.
func Councils() fx.Option {
	return fx.Module("councils", fx.Provide(kit.LoadCouncil, kit.NewCouncilRunner))
}

// MCP provides the way to tool servers.
func MCP() fx.Option {
	return fx.Module("mcp", fx.Provide(func(keys kit.Keys) toolserver.Connector {
		return mcp.Connector{Env: keys.Env.Vars, Credential: keys.Resolve}
	}))
}

// Workers provides the desk at which runs are handed to workers, and the kinds that a worker serves.
func Workers() fx.Option {
	return fx.Module("workers", fx.Provide(worker.Kinds, func(db store.Store, engine *durable.Engine, registry *route.Registry) *worker.Desk {
		return &worker.Desk{Engine: engine, Registry: registry, Sender: db.(dispatch.Sender)} // Both stores are.
	}))
}

// paced makes the models' rate limits hold across all machines that share the store.
func paced(router *route.Router, db store.Store) *route.Router {
	if pacer, shared := db.(store.Pacer); shared {
		router.PaceBy(pacer)
	}
	return router
}
