package spell_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/spell"
)

func TestNearest(t *testing.T) {
	keys := []string{"id", "prompt", "models", "max_attempts"}
	for word, want := range map[string]string{"promt": "prompt", "Models": "models", "max-attempts": "max_attempts", "temperature": ""} {
		if got, ok := spell.Nearest(word, keys); ok != (want != "") || ok && got != want {
			t.Errorf("Nearest(%q) = %q, %v, want %q", word, got, ok, want)
		}
	}
}
