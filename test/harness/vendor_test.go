package harness_test

import (
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// playVendor points the CLI at a stand-in for its maker.
func (r *rig) playVendor(script modelserver.Script) *modelserver.Handler {
	r.t.Helper()
	vendor, env := clitest.PlayVendor(r.t, script)
	r.env = append(r.env, env...)
	return vendor
}
