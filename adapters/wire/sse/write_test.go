package sse_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/wire/sse"
)

// No data can end its event or start another. Any line end reads as a line feed.
func FuzzAppend(f *testing.F) {
	f.Add(" a\n\nevent: x\n")
	f.Add("a\r\rdata: b\r\n")
	f.Fuzz(func(t *testing.T, data string) {
		want := []string{"name=" + strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(data)}
		if got := events(t, bytes.NewReader(sse.Append(nil, "name", []byte(data)))); !slices.Equal(got, want) {
			t.Fatalf("events = %q, want %q", got, want)
		}
	})
}
