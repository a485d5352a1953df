// Package sse reads server-sent events, as the HTML standard defines them.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// MaxEventBytes limits one line, and the data of one event.
const MaxEventBytes = 64 << 20

const maxStrayBytes = 64 << 10

// ErrTooLarge reports an event that is over [MaxEventBytes].
var ErrTooLarge = errors.New("an event is over the limit of 64 MiB")

// Event is one block of a stream that has data.
type Event struct {
	// Name is the event's type, or empty if it has none.
	Name string
	// Data is the data lines, joined by line feeds. It is valid until the next event.
	Data []byte
	// Unclosed means that the stream ended before the blank line that closes the
	// event. The standard drops such an event, but some servers end this way.
	Unclosed bool
}

// Reader splits a stream into events. It gives the same events however the
// bytes are split into reads, and never waits for more than an event needs.
type Reader struct {
	lines    *bufio.Scanner
	searched int  // Bytes of the current line that are known to hold no line end.
	afterCR  bool // The last line ended in CR, so an LF that follows belongs to it.
	started  bool
	data     []byte
	stray    []byte
}

// NewReader returns a reader of the events in r.
func NewReader(r io.Reader) *Reader {
	s := &Reader{lines: bufio.NewScanner(r)}
	s.lines.Buffer(nil, MaxEventBytes)
	s.lines.Split(s.splitLine)
	return s
}

// Next returns the next event. After the last one it returns [io.EOF], or the
// error that broke the stream.
func (s *Reader) Next() (Event, error) {
	var name string
	s.data = s.data[:0]
	for s.lines.Scan() {
		line := s.lines.Bytes()
		if !s.started {
			s.started, line = true, bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		if len(line) == 0 {
			if len(s.data) > 0 {
				return Event{Name: name, Data: s.data[:len(s.data)-1]}, nil
			}
			name = ""
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			if len(s.data)+len(value) > MaxEventBytes {
				return Event{}, ErrTooLarge
			}
			s.data = append(append(s.data, value...), '\n')
		case "event":
			name = string(value)
		case "", "id", "retry": // A comment, and the fields that serve reconnection.
		default:
			s.stray = append(s.stray, line[:min(len(line), maxStrayBytes-len(s.stray))]...)
		}
	}
	switch err := s.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return Event{}, ErrTooLarge
	case err != nil:
		return Event{}, err
	case len(s.data) > 0:
		return Event{Name: name, Data: s.data[:len(s.data)-1], Unclosed: true}, nil
	}
	return Event{}, io.EOF
}

// Stray returns the first 64 KiB of the lines so far that were neither fields
// nor comments. Some servers report a late failure in such lines.
func (s *Reader) Stray() []byte { return s.stray }

func (s *Reader) splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	start := 0
	if s.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	from := max(start, s.searched)
	if i := bytes.IndexAny(data[from:], "\r\n"); i >= 0 {
		end := from + i
		s.searched, s.afterCR = 0, data[end] == '\r'
		return end + 1, data[start:end], nil
	}
	if !atEOF {
		s.searched = len(data)
		return 0, nil, nil
	}
	s.searched = 0
	if len(data) > start {
		line = data[start:]
	}
	return len(data), line, nil
}
