package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/llm-kit-go/llm-kit/adapters/wire/sse"
)

// LineDecoder is the [Decoder] of a dialect whose replies are lines of JSON, each an event.
type LineDecoder interface {
	Decoder
	// ByLine only marks the type.
	ByLine()
}

// eventReader is an [sse.Reader], or a stand-in.
type eventReader interface {
	Next() (sse.Event, error)
	Stray() []byte
}

type lineReader struct{ *bufio.Scanner }

func newLineReader(r io.Reader) lineReader {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, sse.MaxEventBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return i + 1, data[:i+1], nil // The line feed stays, to show that the line is whole.
		}
		return bufio.ScanLines(data, atEOF)
	})
	return lineReader{lines}
}

func (r lineReader) Next() (sse.Event, error) {
	switch {
	case r.Scan():
		return sse.Event{Data: r.Bytes(), Unclosed: !bytes.HasSuffix(r.Bytes(), []byte("\n"))}, nil
	case errors.Is(r.Err(), bufio.ErrTooLong):
		return sse.Event{}, sse.ErrTooLarge
	}
	return sse.Event{}, cmp.Or(r.Err(), io.EOF)
}

func (lineReader) Stray() []byte { return nil }
