package wire

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"go.uber.org/fx"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// Pipelines provides the pipeline runner, and its worker.
func Pipelines() fx.Option {
	return fx.Module("pipelines", fx.Decorate(paced), fx.Provide(kit.NewPipelineRunner, kit.NewPipelineWorker))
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

// LacksStore reports whether the store is a file that has yet to be created.
func (s Settings) LacksStore() bool {
	_, err := os.Stat(s.StorePath())
	return errors.Is(err, fs.ErrNotExist) && !s.SharedStore()
}
