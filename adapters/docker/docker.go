// Package docker runs commands in containers of a local Docker engine.
//
// A sandbox keeps one container warm and runs each command in it. The container
// lives only as long as this process's connection to it, so the engine removes
// it even if this process is killed.
package docker

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"

	"github.com/llm-kit-go/llm-kit/adapters/internal/stage"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// Config configures a [Provider].
type Config struct {
	// Host is the engine's address, as in DOCKER_HOST. It must be a local socket.
	// Zero means that of the docker command's context, or else the first of the
	// usual sockets that exists.
	Host string
	// Context and ConfigDir are DOCKER_CONTEXT and DOCKER_CONFIG. Zero means the
	// current context, and .docker in Home.
	Context, ConfigDir string
	// Home and RuntimeDir, the user's HOME and XDG_RUNTIME_DIR, lead to the
	// sockets of Docker Desktop and of a rootless engine.
	Home, RuntimeDir string
}

// Provider is a [sandbox.Provider].
type Provider struct {
	config Config

	mu     sync.Mutex
	engine *engine // Nil until one has answered.
}

// New returns a Provider. It connects when it is first used.
func New(c Config) *Provider { return &Provider{config: c} }

// Pin implements [sandbox.Provider].
func (p *Provider) Pin(ctx context.Context, image string) (string, error) {
	_, id, err := p.pin(ctx, image)
	return id, err
}

func (p *Provider) pin(ctx context.Context, image string) (*engine, string, error) {
	if image == "" {
		return nil, "", errors.New("the sandbox names no image")
	}
	// The name becomes part of a URL's path, where it could lead to something else.
	if _, err := reference.ParseAnyReference(image); err != nil {
		return nil, "", fmt.Errorf("%w: %.200q is not a valid name", sandbox.ErrNoImage, image)
	}
	e, err := p.connect(ctx)
	if err != nil {
		return nil, "", err
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	found, err := e.ImageInspect(asking, image)
	switch {
	case errdefs.IsNotFound(err):
		return nil, "", fmt.Errorf("%w: %.200q; get it with docker pull or docker build", sandbox.ErrNoImage, image)
	case err != nil:
		return nil, "", unusable(ctx, e.DaemonHost(), err)
	}
	e.sweep(asking)
	return e, found.ID, nil
}

// Open implements [sandbox.Provider].
func (p *Provider) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	e, id, err := p.pin(ctx, spec.Image)
	if err != nil {
		return nil, err
	}
	spec.Image = id
	return stage.Open(spec, func(place stage.Place) (stage.Runner, error) {
		r := &runner{blueprint: blueprint{engine: e, spec: spec, place: place, secrets: secretsIn(spec)}}
		if err := r.checkMounts(); err != nil {
			return nil, err
		}
		r.warm, err = r.start(ctx, offline)
		return r, err
	})
}

// Close drops idle connections to the engine. It does not close sandboxes.
func (p *Provider) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engine == nil {
		return nil
	}
	return p.engine.Close()
}

func (p *Provider) connect(ctx context.Context) (_ *engine, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engine == nil {
		p.engine, err = dial(ctx, p.config)
	}
	return p.engine, err
}
