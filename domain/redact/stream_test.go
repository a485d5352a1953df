package redact_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/redact"
)

func TestStreamAgreesWithKnownWhereverItIsSplit(t *testing.T) {
	const key = "dummy-dummy-key/0123456789"
	r := redact.New()
	r.Add(key, "short")
	text := "dummy-" + key + " é short " + key + "," + key + " dummy-dummy-key%2F0123456789 dummy-dum"
	for i := range len(text) {
		for j := i; j < len(text); j++ {
			s := r.Stream()
			if got := s.Next(text[:i]) + s.Next(text[i:j]) + s.Next(text[j:]) + s.Rest(); got != r.Known(text) {
				t.Fatalf("split at %d and %d: %q, want %q", i, j, got, r.Known(text))
			}
		}
	}
	if s := r.Stream(); s.Next("Here: dummy-d") != "Here: " || s.Next("ata.") != "dummy-data." {
		t.Error("the stream held back more than a key could start with")
	}
}
