//go:build unix

package host_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/host"
	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/ports/sandbox/sandboxtest"
)

func TestConformance(t *testing.T) {
	sandboxtest.Provider(t, host.Provider{Launcher: launcher.Launcher{}, Env: []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir()}}, "")
}
