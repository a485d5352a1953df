package sqlite

import (
	"path/filepath"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/meter/metertest"
)

func TestMeterConformance(t *testing.T) {
	metertest.Run(t, func(t *testing.T) func() metertest.Store {
		path := filepath.Join(t.TempDir(), "store.db")
		return func() metertest.Store { return mustOpen(t, path) }
	})
}
