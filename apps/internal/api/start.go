package api

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

func (s *Server) start(ctx context.Context, in *struct{ Body Order }) (Started, error) {
	order := in.Body
	limit, err := s.Limits.capOf(order.Capped)
	if err != nil {
		return Started{}, err
	}
	if order.Kind == council.Kind && path.Clean(order.File) != councilFile {
		return Started{}, fmt.Errorf("a project's council is in %s, not in %q", councilFile, order.File)
	}
	if order.File, err = locate(s.Env.Dir, order.File); err != nil {
		return Started{}, err
	}
	id, err := s.create(ctx, order, limit)
	if err != nil {
		return Started{}, err
	}
	// A run that exists goes to the workers even if the caller has left.
	return Started{id}, s.Desk.Submit(context.WithoutCancel(ctx), id, nil)
}

func (s *Server) create(ctx context.Context, order Order, limit *money.USD) (id string, err error) {
	if order.Kind == council.Kind {
		return s.convene(ctx, order, limit)
	}
	if order.Goal != "" {
		return "", errors.New("only a council takes a goal")
	}
	registry := s.Desk.Registry
	if err := checkModels(registry, order.Models); err != nil {
		return "", fmt.Errorf("models: %w", err)
	}
	if order.Kind == "pipeline" {
		p, err := kit.LoadPipeline(s.Env, registry, order.File, s.StoreDir, order.Models)
		if err != nil {
			return "", err
		}
		return s.Pipelines.Create(ctx, p, pipeline.Pass{Budget: limit})
	}
	file, err := kit.LoadJobs(s.Env, registry, order.File, order.Models)
	if err != nil {
		return "", err
	}
	file.UseModels(order.Models)
	id, err = s.Jobs.Create(ctx, "", file, job.Pass{Budget: limit, Again: order.Again})
	if _, ok := errors.AsType[*job.UnfinishedError](err); ok {
		return "", fmt.Errorf("%w: let it finish, resume it or cancel it", err)
	}
	return id, err
}

// checkModels admits only the entries that the server's owner wrote. Any other name
// could reach a file, as replay/PATH does, or a key or login that the machine happens to have.
func checkModels(registry *route.Registry, ids []string) error {
	var own []string
	for _, entry := range registry.Own() {
		own = append(own, entry.ID)
	}
	for _, id := range ids {
		if !slices.Contains(own, id) {
			return fmt.Errorf("a request may name only the entries of the server's registry, and %q is none: %s", id, spell.Hint(id, own))
		}
	}
	return nil
}

func (s *Server) convene(ctx context.Context, order Order, limit *money.USD) (id string, err error) {
	if len(order.Models) > 0 {
		return "", errors.New("a council takes no models: they are in its file")
	}
	project, err := kit.LoadCouncil(s.Env, s.Desk.Registry)
	if err != nil {
		return "", err
	}
	run, err := s.Councils.Create(ctx, project, council.Request{Goal: order.Goal, Budget: limit, Elsewhere: s.Engine.CanShare()})
	if err != nil {
		return "", err
	}
	return run.ID, nil
}
