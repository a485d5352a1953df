// Package api is llm-kit's HTTP API. A handler holds no logic: it calls the use
// case that the command line calls. The OpenAPI document is generated from them.
package api

import (
	"context"
	"errors"
	"fmt"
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
	Limits   Limits
}

// Server handles all paths under [Prefix]. Its owner must run [Server.Serve] beside it.
type Server struct {
	Config
	api huma.API
	mux *http.ServeMux

	pace                    pacer
	streams, exports, turns places
	closing                 chan struct{}
	life                    context.Context //nolint:containedctx // Turns outlast their requests, and end with it.
	abandon                 context.CancelFunc
}

// New returns the API.
func New(cfg Config) *Server {
	about := huma.DefaultConfig("llm-kit", "1")
	about.OpenAPIPath, about.SchemasPath, about.CreateHooks = Prefix+"/openapi", "", nil
	about.DocsPath = "" // That page would load its scripts from another site.
	about.RejectUnknownQueryParameters = true
	about.Info.Description = "Start, watch, decide and cancel the runs of an llm-kit store."
	about.Components.SecuritySchemes = map[string]*huma.SecurityScheme{scheme: {Type: "http", Scheme: "bearer"}}
	about.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[money.USD](), reflect.TypeFor[float64]())

	s := &Server{
		Config: cfg, mux: http.NewServeMux(), pace: pacer{perSecond: cfg.Limits.Rate}, closing: make(chan struct{}),
		streams: newPlaces(maxStreams, "open event streams"), exports: newPlaces(maxExports, "exports under way"), turns: newPlaces(maxTurns, "running turns"),
	}
	s.life, s.abandon = context.WithCancel(context.Background())
	s.api = humago.New(s.mux, about)
	s.api.UseMiddleware(s.authorize)
	s.addReading()
	s.addStreams()
	s.addExport()
	s.addWork()
	s.addSessions()
	s.mux.HandleFunc("/", s.unknown)
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.mux.ServeHTTP(w, r)
}

// unknown refuses a request that is no operation's, in the form of all other errors.
func (s *Server) unknown(w http.ResponseWriter, r *http.Request) {
	status := http.StatusNotFound
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		other := *r
		other.Method = method
		if _, pattern := s.mux.Handler(&other); pattern != "/" {
			status = http.StatusMethodNotAllowed
			w.Header().Add("Allow", method)
		}
	}
	why := fmt.Sprintf("%s %.200s is no operation: %s/openapi.json lists them", r.Method, r.URL.Path, Prefix)
	_ = huma.WriteErr(s.api, humago.NewContext(&huma.Operation{}, r, w), status, why) // It fails only if the client has left.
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
func register[In, Out any](s *Server, e endpoint, handler func(context.Context, *In) (*Out, error)) {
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
func handle[In, Body any](s *Server, e endpoint, handler func(context.Context, *In) (Body, error)) {
	register(s, e, func(ctx context.Context, in *In) (*reply[Body], error) {
		if e.method == http.MethodGet {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, readWait)
			defer cancel()
		}
		body, err := handler(ctx, in)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = huma.Error503ServiceUnavailable(fmt.Sprintf("the store has not answered within %s: try again", readWait))
		}
		return &reply[Body]{body}, err
	})
}

// problem turns an error into a response.
func (s *Server) problem(err error, status int) error {
	if _, ready := errors.AsType[huma.StatusError](err); ready {
		return err
	}
	is := func(targets ...error) (found bool) {
		for _, target := range targets {
			found = found || errors.Is(err, target)
		}
		return found
	}
	_, unfinished := errors.AsType[*job.UnfinishedError](err)
	switch {
	case is(store.ErrNoRun, overview.ErrNoUnit, durable.ErrNoInterrupt, agent.ErrNoTurn):
		status = http.StatusNotFound
	case unfinished, is(store.ErrBusy, store.ErrExists, agent.ErrBusy, interrupt.ErrConflict, interrupt.ErrExpired):
		status = http.StatusConflict
	case is(interrupt.ErrInput, interrupt.ErrDecision):
		status = http.StatusUnprocessableEntity
	case status == 0:
		status = http.StatusInternalServerError
	}
	return huma.NewError(status, s.Viewer.Redactor.String(err.Error()))
}
