package wire

import (
	"context"
	"errors"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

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

// CouncilStores returns the settings for each store that may hold the project's runs:
// first the one in use, which need not exist, and then any that an earlier databasePath left.
func (s Settings) CouncilStores() ([]Settings, error) {
	current, err := s.ForCouncil()
	all := []Settings{current}
	if err != nil || s.namedStore() != "" {
		return all, err
	}
	for _, path := range append(current.Env.CouncilRuntimeFiles(), "") {
		other := current
		if other.Store = path; other.StorePath() != current.StorePath() && sqlite.IsStore(other.StorePath()) {
			all = append(all, other)
		}
	}
	return all, nil
}

// ForCouncilRun is [Settings.ForCouncil] with the store that holds a run, if any does.
func (s Settings) ForCouncilRun(ctx context.Context, id string) (Settings, error) {
	all, err := s.CouncilStores()
	for i := 0; len(all) > 1 && i < len(all) && err == nil; i++ {
		if all[i].LacksStore() {
			continue
		}
		var found store.Run
		err = Run(ctx, all[i], func(db store.Store) (err error) {
			found, err = db.Run(ctx, id)
			return err
		})
		if errors.Is(err, store.ErrNoRun) {
			err = nil
		} else if err == nil && found.Kind == council.Kind {
			return all[i], nil
		}
	}
	return all[0], err
}
