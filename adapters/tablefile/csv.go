package tablefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/llm-kit-go/llm-kit/ports/table"
)

// delimited is the format whose files are written with the usual separator, and
// read with whichever they have.
func delimited(usual byte) format {
	return format{
		open: func(f File, in *os.File, expect []string) (table.Reader, error) {
			var best *grid
			for _, separator := range append([]byte{usual}, strings.ReplaceAll(",;\t|", string(usual), "")...) {
				text, err := decode(in, f.Encoding)
				if err != nil {
					return nil, err
				}
				g, err := newGrid((&records{lines: newLines(text), separator: separator}).next, io.NopCloser(in), expect)
				if err != nil {
					return nil, err
				}
				if best == nil || slices.Compare(g.fit, best.fit) > 0 {
					best = g
				}
			}
			return best, nil
		},
		writer: func(out *output, columns []string) (writer, error) {
			w := &csvWriter{out: out, separator: usual}
			return w, w.Write(table.Of(nil, columns).Rows[0])
		},
	}
}

// records splits lines into cells. encoding/csv would turn a CRLF inside a cell into
// LF, knows no lone CR, and cannot go on after a quote that is never closed. It
// either refuses `"Hi" she said` or changes it.
type records struct {
	lines     *lines
	separator byte
	width     int
	// counted is the end of line countedOn, and holds so many quotes.
	counted           string
	countedOn, quotes int
}

// quotesIn counts the quotes in the rest of the current line. Counting afresh for each
// cell would take the square of the line's length.
func (r *records) quotesIn(rest string) int {
	if r.countedOn == r.lines.number && len(rest) <= len(r.counted) {
		r.quotes -= strings.Count(r.counted[:len(r.counted)-len(rest)], `"`)
	} else {
		r.quotes = strings.Count(rest, `"`)
	}
	r.counted, r.countedOn = rest, r.lines.number
	return r.quotes
}

func (r *records) next() (table.Row, error) {
	line, err := r.lines.next()
	if err != nil {
		return table.Row{}, err
	}
	if text, _ := chomp(line); r.lines.number == 1 && len(text) == len("sep=;") && strings.HasPrefix(text, "sep=") {
		r.separator = text[len(text)-1] // Excel's own way to name it.
		return r.next()
	}
	row := table.Row{Line: r.lines.number, Cells: make([]table.Cell, 0, r.width)}
	for size := 0; ; {
		cell, rest, quoted := "", "", false
		if start := strings.TrimLeft(line, " "); strings.HasPrefix(start, `"`) {
			if cell, rest, quoted, err = r.quoted(start[1:]); err != nil {
				return row, err
			}
			if !quoted && r.quotesIn(start)%2 == 1 {
				row.Fault = "a quote is opened and never closed"
			}
		}
		if !quoted {
			cell, _ = chomp(line)
			if i := strings.IndexByte(cell, r.separator); i >= 0 {
				cell = cell[:i]
			}
			rest = line[len(cell):]
		}
		if size += len(cell); size > MaxRowBytes {
			return row, fmt.Errorf("line %d: %w", row.Line, errTooLong)
		}
		if len(row.Cells) < maxColumns {
			row.Cells = append(row.Cells, table.Cell{Text: cell})
		} else {
			row.Fault = fmt.Sprintf("it is over the limit of %d columns", maxColumns)
		}
		if rest == "" || rest[0] != r.separator {
			row.Torn = rest == "" && (row.Fault != "" || len(row.Cells) < r.width)
			r.width = len(row.Cells)
			return row, nil
		}
		line = rest[1:]
	}
}

// quoted reads a cell from after its opening quote, over several lines if need be,
// and returns what follows it. If no closing quote ends the cell, it reads nothing.
func (r *records) quoted(line string) (cell, rest string, ok bool, err error) {
	var b strings.Builder
	var taken []string
	for b.Len() <= MaxRowBytes {
		before, after, found := strings.Cut(line, `"`)
		b.WriteString(before)
		if found && strings.HasPrefix(after, `"`) {
			b.WriteByte('"')
			line = after[1:]
			continue
		}
		if found {
			if rest = strings.TrimLeft(after, " "); rest == "" || rest[0] == r.separator || rest[0] == '\r' || rest[0] == '\n' {
				return b.String(), rest, true, nil
			}
			break
		}
		if line, err = r.lines.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", "", false, err
		}
		taken = append(taken, line)
	}
	r.lines.unread(taken)
	return "", "", false, nil
}

// csvWriter stands in for that of encoding/csv, which cannot be told to quote a cell.
type csvWriter struct {
	out       *output
	separator byte
	line      []byte
	marked    bool
}

func (w *csvWriter) Write(cells []table.Cell) error {
	w.line = w.line[:0]
	for i, c := range cells {
		if i > 0 {
			w.line = append(w.line, w.separator)
		}
		text := c.Text
		if c.Kind == table.String && isFormula(text) {
			text = "'" + text
		}
		// Every separator is quoted, or a spreadsheet that splits at another could
		// find a formula in the middle of a cell.
		if strings.ContainsAny(text, "\",;\t\r\n") {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		w.line = append(w.line, text...)
	}
	// Excel takes a file with no byte order mark for the system's code page. Plain
	// ASCII reads the same in all of them, and some programs trip over the mark.
	if !w.marked && slices.ContainsFunc(w.line, func(b byte) bool { return b >= utf8.RuneSelf }) {
		if err := w.out.prepend("\ufeff"); err != nil {
			return err
		}
		w.marked = true
	}
	_, err := w.out.Write(append(w.line, '\n'))
	return err
}

func (*csvWriter) End() error   { return nil }
func (*csvWriter) Close() error { return nil }

// isFormula reports whether a spreadsheet would try to work out text.
func isFormula(text string) bool {
	text = strings.TrimSpace(text)
	if strings.IndexAny(text, "=+-@＝＋－＠") != 0 {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return err != nil || strings.Trim(text, "+-.0123456789") != ""
}
