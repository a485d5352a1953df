package event

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"sync"
	"time"
)

// Mode is what [Create] does about a file that exists. There is no appending:
// a second run's events would break the first one's stream.
type Mode int

// The modes of [Create].
const (
	Exclusive Mode = iota // Refuse it.
	Truncate              // Replace it.
)

// Create opens an event file that only its owner can read, for [NewWriter].
func Create(path string, mode Mode) (*os.File, error) {
	existing := os.O_EXCL
	if mode == Truncate {
		existing = os.O_TRUNC
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|existing, 0o600)
}

// Writer writes a valid stream as JSONL: one canonical line for each event, in
// one unbuffered write. It is safe for concurrent use.
type Writer struct {
	mu     sync.Mutex
	out    io.Writer
	stream Stream
	next   int64
	failed error // A failed write may leave half a line, so none may follow it.
}

// NewWriter returns a Writer on out, which it does not close.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Write writes e as it is, unless it is invalid or breaks the stream rules.
func (w *Writer) Write(e Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.write(e)
}

// Emit gives e the next Seq, and the current time if it has none, then writes
// and returns it. A refused event uses up no Seq.
func (w *Writer) Emit(e Event) (Event, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	e.Seq = w.next
	if e.At == "" {
		e.At = At(time.Now())
	}
	return e, w.write(e)
}

func (w *Writer) write(e Event) error {
	if w.failed != nil {
		return w.failed
	}
	line, err := e.Marshal()
	if err != nil {
		return err
	}
	if err := w.stream.add(e); err != nil {
		return err
	}
	w.next = max(w.next, e.Seq+1)
	if _, err := w.out.Write(append(line, '\n')); err != nil {
		w.failed = fmt.Errorf("write event: %w", err)
	}
	return w.failed
}

// Lines yields the event on each line of r, in constant memory. An error is the
// last item. It leaves the stream rules to a [Stream], or to [ReadAll].
func Lines(r io.Reader) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(nil, MaxBytes+len("\r\n"))
		line := 1
		for ; scanner.Scan() && scanner.Err() == nil; line++ {
			e, err := Parse(scanner.Bytes())
			if err != nil {
				yield(Event{}, onLine(line, err))
				return
			}
			if !yield(e, nil) {
				return
			}
		}
		switch err := scanner.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			yield(Event{}, onLine(line, tooLarge()))
		case err != nil:
			yield(Event{}, fmt.Errorf("read events: %w", err))
		}
	}
}

// ReadAll reads a JSONL stream. It checks every line, and then the stream rules.
func ReadAll(r io.Reader) ([]Event, error) {
	var events []Event
	for e, err := range Lines(r) {
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	var s Stream
	for i, e := range events {
		if err := s.add(e); err != nil {
			return nil, onLine(i+1, err)
		}
	}
	return events, nil
}

func onLine(line int, err error) error {
	fault := asError(err)
	fault.Line = line
	return fault
}
