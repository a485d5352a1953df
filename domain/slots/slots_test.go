package slots_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/slots"
)

func quote(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// Any text can be quoted, and a template's parts put together again are the template.
func FuzzSplit(f *testing.F) {
	f.Add("Ticket: ${text}, $${not} $$${this} ${a.b}${}")
	f.Add("${open\n}")
	f.Fuzz(func(t *testing.T, text string) {
		if pieces, names, err := slots.Split(quote(text)); err != nil || len(names) > 0 || !slices.Equal(pieces, []string{text}) {
			t.Fatalf("quoted, it is %q with the slots %q, %v", pieces, names, err)
		}
		pieces, names, err := slots.Split(text)
		if err != nil {
			return
		}
		var again strings.Builder
		for i, name := range names {
			again.WriteString(quote(pieces[i]) + "${" + name + "}")
		}
		if got := again.String() + quote(pieces[len(names)]); got != text {
			t.Fatalf("put together again, it is %q", got)
		}
	})
}
