// Package markdown reads the pages that we write with a real Markdown parser.
package markdown

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/llm-kit-go/llm-kit/domain/markdown"
)

// outline lists what a page has beside its text.
func outline(page string) string {
	var kinds []string
	root := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader([]byte(page)))
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering && n.Kind() != ast.KindText {
			kinds = append(kinds, n.Kind().String())
		}
		return ast.WalkContinue, nil
	})
	return strings.Join(kinds, " ")
}

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"![x](http://a.test) <b>&amp;", "a | b\n# c", "1. _a_ *b* `c` \\", "www.a.test me@a.test", "---", "````\n~~~"} {
		f.Add(seed)
	}
	page := func(s string) string {
		return strings.ReplaceAll("# @\n\n@\n\n- @\n\n| a | b |\n|---|---|\n| @ | c |\n\n", "@", markdown.Text(s)) + markdown.Block(s) + "\n\nEnd\n"
	}
	want := outline(page("word"))
	f.Fuzz(func(t *testing.T, s string) {
		if got := outline(page(s)); got != want && markdown.Text(s) != "" && utf8.ValidString(s) {
			t.Fatalf("the page has %s, want %s:\n%s", got, want, page(s))
		}
	})
}
