package wire

import (
	"path/filepath"

	"go.uber.org/fx"

	"github.com/llm-kit-go/llm-kit/apps/internal/api"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/overview"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/worker"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/token"
)

// API provides the parts of the HTTP API, and its tokens.
func API() fx.Option { return fx.Module("api", fx.Provide(Tokens, apiParts)) }

// Tokens returns the API's tokens, which both stores keep.
func Tokens(db store.Store) token.Store { return db.(token.Store) }

func apiParts(s Settings, env kit.Env, db store.Store, backends kit.Backends, desk *worker.Desk,
	jobs *job.Runner, pipelines *pipeline.Runner, councils *council.Runner,
) api.Parts {
	return api.Parts{
		Env: env, Engine: desk.Engine, Desk: desk, Jobs: jobs, Pipelines: pipelines, Councils: councils, StoreDir: filepath.Dir(s.StorePath()),
		Viewer: &overview.Viewer{Store: db.(overview.Store), Redactor: s.Redactor, Repositories: jobs.Repositories, Councils: councils},
		Agents: kit.Options{Store: db, Recent: &agent.Recent{}, Backends: &backends, Router: jobs.Router, MCP: pipelines.MCP},
	}
}
