package server

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/store/storetest"
)

func TestPrunerConformance(t *testing.T) {
	keepServer(t)
	storetest.Pruner(t, func(t *testing.T) func() store.Store {
		url := database(t)
		return func() store.Store { return open(t, url) }
	})
}
