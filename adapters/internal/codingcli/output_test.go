package codingcli

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// eventsOf writes text in pieces of a size, and returns the events that came of it.
func eventsOf(text string, size int) (events []string, err error) {
	o := &output{decoder: Decoder{Event: Events(func(_ *Transcript, e *map[string]any) { events = append(events, fmt.Sprint(*e)) })}}
	for piece := range slices.Chunk([]byte(text), size) {
		_, _ = o.Write(piece) // It keeps its error.
	}
	o.finish()
	return events, o.err
}

func FuzzOutputIsTheSameInAnyPieces(f *testing.F) {
	f.Add("banner\n{\"a\":1}\r\n\n {\"b\":\"é\"}", uint8(2))
	f.Add("{}\n{broken\n{}\n", uint8(0))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		want, wantErr := eventsOf(text, len(text)+1)
		if got, err := eventsOf(text, int(size)+1); !slices.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("in pieces %q, %v, and whole %q, %v", got, err, want, wantErr)
		}
	})
}

func TestAnEventMayBeAsLongAsTheLimit(t *testing.T) {
	line := "{" + strings.Repeat(" ", maxLine-3) + "}\n"
	for text, want := range map[string]string{line: "<nil>", " " + line: "event 1 is over the limit of 64 MiB"} {
		o := &output{decoder: Decoder{Event: func(*Transcript, []byte) error { return nil }}}
		if _, err := o.Write([]byte(text)); fmt.Sprint(err) != want {
			t.Errorf("%d bytes: error = %v, want %s", len(text), err, want)
		}
	}
}
