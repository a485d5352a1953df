package server

import (
	"strings"
	"testing"
)

func TestExamplesParse(t *testing.T) {
	for line := range strings.Lines(examples) {
		words := strings.Fields(line)
		if err := new(options).parse(words[1:], allParts()); err != nil || words[0] != "llm-kit-server" {
			t.Errorf("%s: %v", line, err)
		}
	}
}
