package sqlite

import (
	"path/filepath"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/dispatch/dispatchtest"
)

func TestDispatchConformance(t *testing.T) {
	dispatchtest.Run(t, func(t *testing.T) dispatchtest.Queue {
		s := mustOpen(t, filepath.Join(t.TempDir(), "store.db"))
		return dispatchtest.Queue{Store: s, Sender: s, Dispatcher: s}
	})
}
