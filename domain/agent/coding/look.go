package coding

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	maxListed   = 5000
	maxMatches  = 1000
	maxSearched = 20000 // Files.
	// maxMatchLine is how much of a matching line is shown.
	maxMatchLine = 300
)

// text returns a file that is text. Other bytes would be spoilt on the way to
// the model and back.
func (p *Plugin) text(ctx context.Context, path string) (string, error) {
	content, err := p.cfg.Files.Read(ctx, path)
	if err == nil && (bytes.IndexByte(content, 0) >= 0 || !utf8.Valid(content)) {
		err = fmt.Errorf("%q is not UTF-8 text", path)
	}
	return string(content), err
}

type readArguments struct {
	Path  string `json:"path"`
	From  int    `json:"from,omitempty" jsonschema:"first line to read, counted from 1"`
	Lines int    `json:"lines,omitempty" jsonschema:"how many lines to read; all if left out"`
}

func (p *Plugin) read(ctx context.Context, in readArguments) (string, error) {
	if in.From < 0 || in.Lines < 0 {
		return "", errors.New("from and lines cannot be negative")
	}
	text, err := p.text(ctx, in.Path)
	if err != nil || text == "" {
		return "[the file is empty]", err
	}
	var out strings.Builder
	from, n := max(in.From, 1), 0
	for line := range strings.Lines(text) {
		switch n++; {
		case n < from:
		case n == from && len(line) > maxResult:
			return fmt.Sprintf("%s\n[line %d is cut: it has %d bytes]", start(line, maxResult), n, len(line)), nil
		case out.Len()+len(line) > maxResult, in.Lines > 0 && n-from == in.Lines:
			return fmt.Sprintf("%s[the file goes on: read from line %d]", &out, n), nil
		default:
			out.WriteString(line)
		}
	}
	if n < from {
		return "", fmt.Errorf("%q has only %d lines", in.Path, n)
	}
	return out.String(), nil
}

type listArguments struct {
	Path  string `json:"path,omitempty" jsonschema:"a directory; the whole workspace if left out"`
	Limit int    `json:"limit,omitempty" jsonschema:"most files to list; 500 if left out"`
}

func (p *Plugin) list(ctx context.Context, in listArguments) (string, error) {
	found := newListing(in.Limit, 500, maxListed)
	for name, err := range p.cfg.Files.Walk(ctx, cmp.Or(in.Path, ".")) {
		if err != nil {
			return "", err
		}
		if !found.add(name) {
			break
		}
	}
	return cmp.Or(found.String(), "[no files]"), nil
}

type searchArguments struct {
	Query  string `json:"query" jsonschema:"the exact text to find, within one line"`
	Regexp bool   `json:"regexp,omitempty" jsonschema:"take query as a regular expression in RE2 syntax"`
	Path   string `json:"path,omitempty" jsonschema:"a file or directory; the whole workspace if left out"`
	Limit  int    `json:"limit,omitempty" jsonschema:"most lines to return; 100 if left out"`
}

func (p *Plugin) search(ctx context.Context, in searchArguments) (string, error) {
	if in.Query == "" {
		return "", errors.New("the query is empty")
	}
	if !in.Regexp {
		in.Query = regexp.QuoteMeta(in.Query)
	}
	query, err := regexp.Compile(in.Query)
	if err != nil {
		return "", err
	}
	found := newListing(in.Limit, 100, maxMatches)
	files, skipped := 0, 0
	for name, err := range p.cfg.Files.Walk(ctx, cmp.Or(in.Path, ".")) {
		if err != nil {
			return "", err
		}
		if files++; files > maxSearched {
			fmt.Fprintf(found, "[stopped after %d files: search a narrower path]\n", maxSearched)
			break
		}
		if text, err := p.text(ctx, name); err != nil {
			skipped++
		} else if !found.addMatches(name, text, query) {
			break
		}
	}
	result := cmp.Or(found.String(), "[no matches]\n")
	if skipped > 0 {
		result += fmt.Sprintf("[files not searched, being too large or not text: %d]\n", skipped)
	}
	return result, nil
}

// listing is a bounded number of lines, which says if there were more.
type listing struct {
	strings.Builder
	room int
}

func newListing(asked, usual, most int) *listing {
	return &listing{room: min(cmp.Or(max(asked, 0), usual), most)}
}

// add reports whether there was room for the line.
func (l *listing) add(line string) bool {
	if l.room == 0 || l.Len()+len(line) > maxResult {
		l.WriteString("[there are more: narrow the path, or raise the limit]\n")
		return false
	}
	l.room--
	l.WriteString(line + "\n")
	return true
}

func (l *listing) addMatches(name, text string, query *regexp.Regexp) bool {
	n := 0
	for line := range strings.Lines(text) {
		n++
		if line = strings.TrimRight(line, "\r\n"); !query.MatchString(line) {
			continue
		}
		if len(line) > maxMatchLine {
			line = start(line, maxMatchLine) + "[...]"
		}
		if !l.add(fmt.Sprintf("%s:%d:%s", name, n, line)) {
			return false
		}
	}
	return true
}

// start returns the whole characters in the first n bytes of text.
func start(text string, n int) string { return strings.ToValidUTF8(text[:n], "") }
