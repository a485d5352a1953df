// Package api is llm-kit's HTTP API. A handler holds no logic: it calls the use
// case that the command line calls. The OpenAPI document is generated from them.
package api

import (
	"context"
	"errors"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/access"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/overview"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/worker"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/token"
)

// Prefix starts every path.
const Prefix = "/api/v1"

const (
	// maxBody leaves room for the largest answer to a question.
	maxBody = 256 << 10
	// maxStreams is how many event streams may be open at once, as each polls the store.
	maxStreams = 256
)

// Parts are the use cases that the API calls. All are required.
type Parts struct {
	// Env's directory is the project, which holds the files that requests may name.
	Env       kit.Env
	Viewer    *overview.Viewer
	Engine    *durable.Engine
	Desk      *worker.Desk
	Jobs      *job.Runner
	Pipelines *pipeline.Runner
	Councils  *council.Runner
	// StoreDir is where pipelines' names start from.
	StoreDir string
	// Agents is what each agent is built with, its sessions' store included.
	Agents kit.Options
}

// Config is the API's parts and who may call them.
type Config struct {
	Parts
	// Identify says whose secret a request bears, or fails with [access.ErrDenied]. Required.
	Identify func(ctx context.Context, secret string) (access.Caller, error)
	// Closing, once closed, ends the event streams, so that a server can stop.
	Closing <-chan struct{}
}

type server struct {
	Config
	api     huma.API
	streams chan struct{}
}

// New returns the handler of all paths under [Prefix].
func New(cfg Config) http.Handler {
	about := huma.DefaultConfig("llm-kit", "1")
	about.OpenAPIPath, about.SchemasPath, about.CreateHooks = Prefix+"/openapi", "", nil
	about.DocsPath = "" // That page would load its scripts from another site.
	about.RejectUnknownQueryParameters = true
	about.Components.SecuritySchemes = map[string]*huma.SecurityScheme{scheme: {Type: "http", Scheme: "bearer"}}
	about.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[money.USD](), reflect.TypeFor[float64]())

	mux := http.NewServeMux()
	s := &server{Config: cfg, api: humago.New(mux, about), streams: make(chan struct{}, maxStreams)}
	s.api.UseMiddleware(s.authorize)
	s.addReading()
	s.addStreams()
	s.addExport()
	s.addWork()
	s.addSessions()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
}

// endpoint describes an operation.
type endpoint struct {
	id, method, path string
	// scope is the one that the caller needs. With none, any token will do.
	scope   token.Scope
	summary string
	// status is that of a success, and failure that of an error which has no
	// other. Zero means 200 and 500.
	status, failure int
	// streams lists the media types of a body that is not one JSON value.
	streams []string
}

func (e endpoint) operation() huma.Operation {
	op := huma.Operation{
		OperationID: e.id, Method: e.method, Path: Prefix + e.path, Summary: e.summary,
		DefaultStatus: e.status, MaxBodyBytes: maxBody, Security: requirement(e.scope),
	}
	if e.streams != nil {
		content := map[string]*huma.MediaType{}
		for _, name := range e.streams {
			content[name] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
		}
		op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: content}}
	}
	return op
}

// register adds an operation whose handler returns the whole response.
func register[In, Out any](s *server, e endpoint, handler func(context.Context, *In) (*Out, error)) {
	huma.Register(s.api, e.operation(), func(ctx context.Context, in *In) (*Out, error) {
		out, err := handler(ctx, in)
		if err != nil {
			return nil, s.problem(err, e.failure)
		}
		return out, nil
	})
}

type reply[T any] struct{ Body T }

// handle adds an operation whose handler returns a JSON body.
func handle[In, Body any](s *server, e endpoint, handler func(context.Context, *In) (Body, error)) {
	register(s, e, func(ctx context.Context, in *In) (*reply[Body], error) {
		body, err := handler(ctx, in)
		return &reply[Body]{body}, err
	})
}

// problem turns an error into a response.
func (s *server) problem(err error, status int) error {
	if _, ready := errors.AsType[huma.StatusError](err); ready {
		return err
	}
	is := func(targets ...error) (found bool) {
		for _, target := range targets {
			found = found || errors.Is(err, target)
		}
		return found
	}
	switch {
	case is(store.ErrNoRun, durable.ErrNoInterrupt, agent.ErrNoTurn):
		status = http.StatusNotFound
	case is(store.ErrBusy, store.ErrExists, agent.ErrBusy, interrupt.ErrConflict, interrupt.ErrExpired):
		status = http.StatusConflict
	case is(interrupt.ErrInput, interrupt.ErrDecision):
		status = http.StatusUnprocessableEntity
	case status == 0:
		status = http.StatusInternalServerError
	}
	return huma.NewError(status, s.Viewer.Redactor.String(err.Error()))
}
