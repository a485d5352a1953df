// Package tabletest is the conformance suite that every [table.Document] passes.
package tabletest

import (
	"errors"
	"io"
	"reflect"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// Run runs the suite. Empty returns a document that has no content yet.
func Run(t *testing.T, empty func(*testing.T) table.Document) {
	for name, test := range map[string]func(*testing.T, table.Document){
		"text reads back as it was written":    roundTrip,
		"a draft is unseen until its commit":   unseen,
		"the version follows the content":      versions,
		"a backup leaves the content as it is": backup,
	} {
		t.Run(name, func(t *testing.T) { test(t, empty(t)) })
	}
}

// Texts reads a whole source, header first. It fails the test on a row at fault.
func Texts(t testing.TB, source table.Source, expect ...string) [][]string {
	t.Helper()
	r, err := source.Open(t.Context(), expect)
	ok(t, err)
	defer r.Close()
	texts := [][]string{r.Columns()}
	for {
		row, err := r.Next()
		if errors.Is(err, io.EOF) {
			return texts
		}
		if ok(t, err); row.Fault != "" {
			t.Fatalf("%s, line %d: %s", source, row.Line, row.Fault)
		}
		line := make([]string, len(row.Cells))
		for i, c := range row.Cells {
			line[i] = c.Text
		}
		texts = append(texts, line)
	}
}

// Write replaces a sink's content with texts, header first, and returns its version.
func Write(t testing.TB, sink table.Sink, texts [][]string) string {
	t.Helper()
	draft, version := sealed(t, sink, texts)
	ok(t, errors.Join(draft.Commit(), draft.Close()))
	return version
}

func sealed(t testing.TB, sink table.Sink, texts [][]string) (table.Draft, string) {
	t.Helper()
	draft, err := sink.Draft(t.Context(), texts[0])
	ok(t, err)
	for _, cells := range table.Of(texts[0], texts[1:]...).Rows {
		ok(t, draft.Write(cells))
	}
	version, err := draft.Seal()
	ok(t, err)
	return draft, version
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, doc table.Document, want [][]string) {
	t.Helper()
	if got := Texts(t, doc, want[0]...); !reflect.DeepEqual(got, want) {
		t.Errorf("content = %q, want %q", got, want)
	}
}

func versionOf(t *testing.T, doc table.Document) string {
	t.Helper()
	version, err := doc.Version(t.Context())
	ok(t, err)
	return version
}

func small(text string) [][]string { return [][]string{{"id", "text"}, {"1", text}} }

func roundTrip(t *testing.T, doc table.Document) {
	want := [][]string{
		{"id", "a, \"b\"; c", "última"},
		{"007", "comma, semicolon; tab\t", ""},
		{"123456789012345678901", "\"quoted\" <b>&amp;", " spaces "},
		{"1.10", "two\nlines\r\nand a return\r.", "日本語 🙂"},
		{"", "_x0041_ \x01", "\""},
	}
	Write(t, doc, want)
	holds(t, doc, want)
	holds(t, doc, want)
}

func unseen(t *testing.T, doc table.Document) {
	Write(t, doc, small("old"))
	draft, _ := sealed(t, doc, small("new"))
	holds(t, doc, small("old"))
	ok(t, draft.Close())
	holds(t, doc, small("old"))
	Write(t, doc, small("newer"))
	holds(t, doc, small("newer"))
}

func versions(t *testing.T, doc table.Document) {
	if v := versionOf(t, doc); v != "" {
		t.Errorf("version of no content = %q, want none", v)
	}
	first := Write(t, doc, small("a"))
	if v := versionOf(t, doc); v != first || v == "" {
		t.Errorf("version = %q, and Seal promised %q", v, first)
	}
	if Write(t, doc, small("b")) == first {
		t.Error("other content has the same version")
	}
	if Write(t, doc, small("a")) != first {
		t.Error("the same content has another version")
	}
}

func backup(t *testing.T, doc table.Document) {
	Write(t, doc, small("a"))
	first, err := doc.Backup(t.Context())
	ok(t, err)
	second, err := doc.Backup(t.Context())
	if ok(t, err); first == second {
		t.Errorf("two backups are both at %s", first)
	}
	holds(t, doc, small("a"))
}
