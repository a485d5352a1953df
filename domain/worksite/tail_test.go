package worksite

import (
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

func TestTailSplitsNoSecret(t *testing.T) {
	const key = "dummy-4f9a0c1e7b2d"
	redactor := redact.New()
	redactor.Add(key)
	for after := keptOutput - 60; after < keptOutput; after++ {
		got := tail(redactor, process.Output{Text: strings.Repeat("é", 100) + key + strings.Repeat("é", after)})
		if !strings.HasPrefix(got, cutMark) || len([]rune(got)) != keptOutput || strings.Contains(got, "2d") {
			t.Fatalf("with %d characters after the key: %.80s", after, got)
		}
	}
}
