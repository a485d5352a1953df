package wire

import (
	"github.com/llm-kit-go/llm-kit/adapters/docker"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// containers returns the user's Docker engine, which is not dialled until it is used.
func containers(env kit.Env, closers *closers) sandbox.Provider {
	engine := docker.New(docker.Config{Host: env.Get("DOCKER_HOST"), Home: env.Get("HOME"), RuntimeDir: env.Get("XDG_RUNTIME_DIR")})
	closers.add(engine.Close)
	return engine
}
