package wire

import (
	"go.uber.org/fx"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// Councils provides a project's council, and the runner.
func Councils() fx.Option {
	return fx.Module("councils", fx.Provide(kit.LoadCouncil, councilRunner))
}

func councilRunner(b kit.Backends, db store.Store, engine *durable.Engine, containers sandbox.Provider, servers toolserver.Connector, wrap func(llm.Model) llm.Model) *council.Runner {
	runner := kit.NewCouncilRunner(b, engine, containers, servers, wrap)
	connect := runner.Connect
	runner.Connect = func(access council.Access) council.Reach {
		reach := connect(access)
		paced(reach.Router, db)
		return reach
	}
	return runner
}

// ForCouncil returns the settings at the root of the nearest council's project, with
// the store that its config names unless a flag or variable names another.
func (s Settings) ForCouncil() (_ Settings, err error) {
	if s.namedStore() != "" {
		if !s.SharedStore() {
			s.Store = s.StorePath()
		}
		s.Env = s.Env.AtCouncilRoot()
		return s, nil
	}
	s.Env = s.Env.AtCouncilRoot()
	if s.Store = s.Env.CouncilStore(); s.Store != "" && s.CreateStore {
		err = kit.HideCouncilRuntime(s.Env.Dir)
	}
	return s, err
}
