package tablefile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// value is the JSON of one row, which may not be valid.
type value struct {
	text []byte
	line int
	last bool
}

// objects reads JSON objects as rows. The columns are all keys that any has.
type objects struct {
	next    func() (value, error)
	columns []string
	index   map[string]int
}

// openJSON reads an array of objects or one object a line, whatever the file's name.
func openJSON(f File, in *os.File, _ []string) (table.Reader, error) {
	o := &objects{index: map[string]int{}}
	next, err := values(in, f.Encoding)
	first := ""
	for err == nil {
		var v value
		if v, err = next(); err != nil {
			break
		}
		if fault := v.fault(); fault == "" {
			err = o.learn(v)
		} else if first == "" {
			first = fmt.Sprintf(". On line %d, %s", v.line, fault)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(o.columns) == 0 {
		return nil, errors.New("it has no rows: it must hold an array of objects, or one whole object on each line" + first)
	}
	o.next, err = values(in, f.Encoding)
	return o, err
}

func (o *objects) learn(v value) error {
	for key := range canon.Members(v.text) {
		if _, known := o.index[key]; !known {
			o.index[key], o.columns = len(o.columns), append(o.columns, key)
		}
	}
	if len(o.columns) > maxColumns {
		return fmt.Errorf("line %d: the objects have over %d different keys", v.line, maxColumns)
	}
	return nil
}

func (v value) fault() string {
	if _, err := canon.Decode(v.text); err != nil {
		return fmt.Sprintf("its JSON cannot be read (%v): %s", err, canon.Cut(string(v.text), 200))
	}
	if v.text[0] != '{' {
		return "it is not a JSON object: " + canon.Cut(string(v.text), 200)
	}
	return ""
}

// isCutOff reports whether all that is wrong with the value is that it ends too soon.
func (v value) isCutOff() bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(v.text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

func (o *objects) Columns() []string { return o.columns }
func (*objects) Close() error        { return nil }

func (o *objects) Next() (table.Row, error) {
	v, err := o.next()
	if err != nil {
		return table.Row{}, err
	}
	row := table.Row{Line: v.line, Cells: make([]table.Cell, len(o.columns)), Fault: v.fault()}
	for i := range row.Cells {
		row.Cells[i].Kind = table.Absent
	}
	if row.Fault != "" {
		row.Torn = v.last && v.isCutOff()
		return row, nil
	}
	for key, member := range canon.Members(v.text) {
		i, known := o.index[key]
		if !known {
			return row, errors.New("it changed while it was being read")
		}
		row.Cells[i] = table.FromJSON(member)
	}
	return row, nil
}

// values reads the file from its start.
func values(in *os.File, encoding string) (func() (value, error), error) {
	text, err := decode(in, encoding)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(text)
	head, _ := buffered.Peek(buffered.Size())
	padding := 0
	for line := range bytes.Lines(head) {
		if !isPadding(string(line)) {
			break
		}
		padding += len(line)
	}
	if bytes.HasPrefix(bytes.TrimSpace(head[padding:]), []byte("[")) {
		ends := bytes.Count(head[:padding], []byte("\n"))
		_, _ = buffered.Discard(padding) // It has been peeked at.
		return items(&lineCounter{Reader: buffered, ends: ends}), nil
	}
	l := newLines(buffered)
	return func() (value, error) {
		for {
			line, err := l.next()
			if !isPadding(line) || err != nil {
				_, end := chomp(line)
				return value{[]byte(strings.TrimSpace(line)), l.number, end == ""}, err
			}
		}
	}, nil
}

// items reads the values of an array.
func items(counted *lineCounter) func() (value, error) {
	decoder := json.NewDecoder(counted)
	_, _ = decoder.Token() // The opening bracket, which the caller has seen.
	return func() (value, error) {
		var item json.RawMessage
		var err error
		if decoder.More() {
			err = decoder.Decode(&item)
		} else if _, err = decoder.Token(); err == nil {
			if rest, err := io.ReadAll(io.MultiReader(decoder.Buffered(), counted)); err == nil && isPadding(string(rest)) {
				return value{}, io.EOF
			}
			err = errors.New("there is more after the array")
		}
		v := value{text: item, line: counted.lineAt(decoder.InputOffset() - int64(len(item)))}
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return v, fmt.Errorf("line %d: the file ends before its array does", v.line)
		case err != nil:
			return v, fmt.Errorf("line %d, or the item after it: %w", v.line, explainText(err))
		case len(item) > MaxRowBytes:
			return v, fmt.Errorf("line %d: %w", v.line, errTooLong)
		}
		return v, nil
	}
}

// lineCounter turns rising offsets into line numbers, and limits what lies between two.
type lineCounter struct {
	io.Reader
	ahead  []byte
	offset int64
	ends   int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if len(c.ahead) > 2*MaxRowBytes { // The last item, and this one.
		return 0, errTooLong
	}
	n, err := c.Reader.Read(p)
	c.ahead = append(c.ahead, p[:n]...)
	return n, err
}

func (c *lineCounter) lineAt(offset int64) int {
	passed := offset - c.offset
	c.ends += bytes.Count(c.ahead[:passed], []byte("\n"))
	c.ahead, c.offset = c.ahead[passed:], offset
	return c.ends + 1
}

// jsonWriter writes one object a line, with the given text around and between them.
type jsonWriter struct {
	out                     io.Writer
	columns                 []string
	before, between, ending string
	line                    []byte
}

func newLinesWriter(out *output, columns []string) (writer, error) {
	return &jsonWriter{out: out, columns: columns, between: "\n", ending: "\n"}, nil
}

func newArrayWriter(out *output, columns []string) (writer, error) {
	_, err := io.WriteString(out, "[")
	return &jsonWriter{out: out, columns: columns, before: "\n", between: ",\n", ending: "\n]\n"}, err
}

func (w *jsonWriter) Write(cells []table.Cell) error {
	w.line, w.before = table.AppendObject(append(w.line[:0], w.before...), w.columns, cells), w.between
	_, err := w.out.Write(w.line)
	return err
}

func (*jsonWriter) Close() error { return nil }

func (w *jsonWriter) End() error {
	_, err := io.WriteString(w.out, w.ending)
	return err
}
