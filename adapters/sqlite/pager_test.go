package sqlite

import (
	"path/filepath"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/store/storetest"
	"github.com/llm-kit-go/llm-kit/ports/token/tokentest"
)

func TestPagerConformance(t *testing.T) {
	storetest.Pager(t, mustOpen(t, filepath.Join(t.TempDir(), "store.db")))
}

func TestTokenConformance(t *testing.T) {
	tokentest.Run(t, mustOpen(t, filepath.Join(t.TempDir(), "store.db")))
}
