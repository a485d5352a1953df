package wire

import (
	"go.uber.org/fx"

	"github.com/llm-kit-go/llm-kit/apps/kit"
)

// Councils provides a project's council, and the runner.
func Councils() fx.Option {
	return fx.Module("councils", fx.Provide(kit.LoadCouncil, kit.NewCouncilRunner))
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
