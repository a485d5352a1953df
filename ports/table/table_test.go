package table_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/table"
	"github.com/llm-kit-go/llm-kit/ports/table/tabletest"
)

func TestMemory(t *testing.T) {
	tabletest.Run(t, func(*testing.T) table.Document { return &table.Memory{} })
}

func TestJSONKeepsItsDigitsAndTypes(t *testing.T) {
	for _, value := range []string{`12345678901234567890.10`, `"007"`, `"<é\n\">"`, `true`, `null`, `{"a":[1.0,"b"]}`} {
		if got := string(table.FromJSON([]byte(value)).AppendJSON(nil)); got != value {
			t.Errorf("%s came back as %s", value, got)
		}
	}
}
