package tablefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
)

// decode returns a file's text from its start.
func decode(in io.ReaderAt, encoding string) (io.Reader, error) {
	return textfile.NewReader(io.NewSectionReader(in, 0, 1<<62), encoding)
}

var errNotUTF8 = errors.New("the text is not UTF-8: save the file as UTF-8, or name an input's encoding, such as encoding: windows-1252")

var errTooLong = fmt.Errorf("it is over the limit of %d MiB", MaxRowBytes>>20)

// explainText says what to do about text that could not be read.
func explainText(err error) error {
	switch {
	case errors.Is(err, textfile.ErrNotUTF8):
		return errNotUTF8
	case errors.Is(err, bufio.ErrTooLong):
		return errTooLong
	}
	return err
}

// lines reads a text line by line, each with its own line end, and can go back.
type lines struct {
	scanner *bufio.Scanner
	// number is that of the line last returned.
	number int
	again  []string
	// searched keeps a long line from being searched again with each piece that arrives.
	searched int
}

func newLines(text io.Reader) *lines {
	l := &lines{scanner: bufio.NewScanner(text)}
	l.scanner.Buffer(make([]byte, 64<<10), MaxRowBytes+len("\r\n"))
	l.scanner.Split(l.split)
	return l
}

// split knows LF, CRLF, and the lone CR of Excel for the Mac.
func (l *lines) split(data []byte, atEOF bool) (int, []byte, error) {
	end := len(data)
	if i := bytes.IndexAny(data[l.searched:], "\r\n"); i >= 0 {
		end = l.searched + i + 1
	}
	if end == 0 || end == len(data) && data[end-1] != '\n' && !atEOF {
		l.searched = max(end-1, 0)
		return 0, nil, nil
	}
	if l.searched = 0; bytes.HasPrefix(data[end-1:], []byte("\r\n")) {
		end++
	}
	return end, data[:end], nil
}

func (l *lines) next() (line string, err error) {
	l.number++
	if n := len(l.again); n > 0 {
		line, l.again = l.again[n-1], l.again[:n-1]
		return line, nil
	}
	if l.scanner.Scan() {
		line = l.scanner.Text()
	}
	switch text, end := chomp(line); {
	case end == "" && l.scanner.Err() != nil: // The scanner gives what came before a fault as a last line.
		err = explainText(l.scanner.Err())
	case line == "":
		l.number--
		return "", io.EOF
	case len(text) > MaxRowBytes:
		err = errTooLong
	case l.number == 1 && strings.Contains(line, "\x00"): // No column has that in its name.
		err = errNotUTF8
	default:
		return line, nil
	}
	return "", fmt.Errorf("line %d: %w", l.number, err)
}

// unread gives back the lines that were last returned.
func (l *lines) unread(taken []string) {
	for i := range taken {
		l.again = append(l.again, taken[len(taken)-1-i])
	}
	l.number -= len(taken)
}

// chomp splits a line from its end.
func chomp(line string) (text, end string) {
	text = strings.TrimRight(line, "\r\n")
	return text, line[len(text):]
}

// isPadding reports whether a line is no part of a table: it is blank, the fence
// of a table pasted from Markdown, or the Ctrl-Z with which DOS programs end a file.
func isPadding(line string) bool {
	line = strings.TrimSpace(line)
	language, fence := strings.CutPrefix(line, "```")
	return line == "" || line == "\x1a" || fence && slices.Contains([]string{"", "csv", "tsv", "json", "jsonl"}, language)
}
