//go:build linux

// Package sandbox_test tries the sandbox, the worktrees and the workspace tools
// on a real Docker engine.
package sandbox_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/docker"
	"github.com/llm-kit-go/llm-kit/ports/sandbox/sandboxtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestConformance(t *testing.T) {
	e := testenv.Docker(t, testenv.BusyboxImage)
	sandboxtest.Provider(t, docker.New(docker.Config{Host: e.Host}), testenv.BusyboxImage)
}
