package wire

import (
	"path/filepath"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// Settings is what a command's flags decide about its parts.
type Settings struct {
	Env      kit.Env
	Redactor *redact.Redactor
	// Record is the file in which model calls are recorded, if any.
	Record string
	// Store is the store's path. Zero means the project's own.
	Store string
	// storeURL is a database's, with its password: see [StoreFlag].
	storeURL string
	// CreateStore is for commands that start work. Others need a store to exist.
	CreateStore bool
	// StorePaused, if set, is told why a database keeps the work waiting.
	StorePaused func(error)
	// Remedies, if set, is attached to the router once that is built.
	Remedies *Remedies
}

// LoadPipeline is [kit.LoadPipeline] for the store that the settings name. In a shared
// one, a pipeline is named by its machine and its output's whole path, since other
// people's files may have the same names.
func (s Settings) LoadPipeline(registry *route.Registry, path string, models []string) (*pipeline.Pipeline, error) {
	if !s.SharedStore() {
		return kit.LoadPipeline(s.guardedEnv(), registry, path, filepath.Dir(s.StorePath()), models)
	}
	p, err := kit.LoadPipeline(s.guardedEnv(), registry, path, "", models)
	if err == nil {
		p.Name = s.Node() + ":" + p.Name
	}
	return p, err
}

// SpoolDir is where front doors on this machine keep the usage records that the store does not have yet.
func (s Settings) SpoolDir() string {
	if s.SharedStore() {
		return s.Env.StateDir("usage", s.StorePath())
	}
	return s.StorePath() + "-usage"
}

// SupervisedDir returns the project's folder for supervised commands. Their logs
// may hold prompts and answers, so it is hidden from git.
func (s Settings) SupervisedDir() (string, error) {
	state := filepath.Join(s.Env.Dir, ".llm-kit", "state")
	return filepath.Join(state, "supervised"), hideFromGit(state)
}
