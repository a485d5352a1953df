package wire

import (
	"errors"
	"io/fs"
	"os"

	"go.uber.org/fx"

	"github.com/llm-kit-go/llm-kit/apps/kit"
)

// Pipelines provides the pipeline runner.
func Pipelines() fx.Option {
	return fx.Module("pipelines", fx.Decorate(paced), fx.Provide(kit.NewPipelineRunner))
}

// LacksStore reports whether the store is a file that has yet to be created.
func (s Settings) LacksStore() bool {
	_, err := os.Stat(s.StorePath())
	return errors.Is(err, fs.ErrNotExist) && !s.SharedStore()
}
