// Package manual holds README.md and docs/ to the product: it runs their commands,
// loads their files, runs their Go and follows their links. docs/development.md
// says what a writer needs to know.
package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit", "llm-kit-server") }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inCheckout(name ...string) string {
	return filepath.Join(must(testenv.Root()), filepath.Join(name...))
}

// page is a Markdown file, by its path in the checkout.
type page struct {
	path           string
	blocks         []block
	spans          []string
	links, anchors []string
}

// block is a fenced block. Info is what follows its opening fence, and line is that of its first line.
type block struct {
	page, info, text string
	line             int
}

func (b block) String() string { return fmt.Sprintf("%s:%d", b.page, b.line) }

func (p page) blocksOf(infos ...string) []block {
	return slices.DeleteFunc(slices.Clone(p.blocks), func(b block) bool { return !slices.Contains(infos, b.info) })
}

func pages() (all []page) {
	for _, path := range append(must(filepath.Glob(inCheckout("*.md"))), must(filepath.Glob(inCheckout("docs", "*.md")))...) {
		all = append(all, parsePage(must(filepath.Rel(inCheckout(), path)), must(os.ReadFile(path))))
	}
	return all
}

func parsePage(path string, source []byte) page {
	p, repeats := page{path: path}, map[string]int{}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // The visitor has no error.
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			b := block{page: path, text: string(node.Lines().Value(source))}
			if node.Info != nil {
				b.info, b.line = string(node.Info.Value(source)), 2+strings.Count(string(source[:node.Info.Segment.Start]), "\n")
			}
			p.blocks = append(p.blocks, b)
		case *ast.CodeSpan:
			p.spans = append(p.spans, plain(node, source))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			anchor := slug(plain(node, source))
			if repeats[anchor]++; repeats[anchor] > 1 {
				anchor += fmt.Sprint("-", repeats[anchor]-1)
			}
			p.anchors = append(p.anchors, anchor)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func plain(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(plain(child, source))
	}
	return all.String()
}

// slug is GitHub's anchor for a heading.
func slug(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

func TestEveryBlockIsOfAKindThatIsChecked(t *testing.T) {
	known := []string{"sh", "yaml", "json", "json output", "go", "text", "mermaid"}
	for _, p := range pages() {
		for _, b := range p.blocks {
			if !slices.Contains(known, b.info) {
				t.Errorf("%s: the fence says %q, and should say one of %q", b, b.info, known)
			}
		}
	}
}

// deadLinks does not follow those that leave the checkout.
func deadLinks(p page) (dead []string) {
	for _, link := range p.links {
		if strings.Contains(link, "://") {
			continue
		}
		name, anchor, _ := strings.Cut(link, "#")
		target, path := p, inCheckout(filepath.Dir(p.path), name)
		_, err := os.Stat(path)
		if err == nil && name != "" && anchor != "" {
			target = parsePage(name, must(os.ReadFile(path)))
		}
		if err != nil || anchor != "" && !slices.Contains(target.anchors, anchor) {
			dead = append(dead, link)
		}
	}
	return dead
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, p := range pages() {
		if dead := deadLinks(p); dead != nil {
			t.Errorf("%s has dead links: %q", p.path, dead)
		}
	}
	planted := parsePage("docs/x.md", []byte("# A `b.c` d\n[1](#a-bc-d) [2](#no) [3](no.md) [4](../README.md#llm-kit) [5](../README.md#no) ![6](no.png)"))
	if got, want := deadLinks(planted), []string{"#no", "no.md", "../README.md#no", "no.png"}; !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}
