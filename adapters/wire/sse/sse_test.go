package sse_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/llm-kit-go/llm-kit/adapters/wire/sse"
)

// events lists each event as name=data, with an ellipsis if it is unclosed.
func events(t *testing.T, r io.Reader) (list []string) {
	t.Helper()
	for reader := sse.NewReader(r); ; {
		ev, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return list
		}
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, ev.Name+"="+string(ev.Data))
		if ev.Unclosed {
			list[len(list)-1] += "..."
		}
	}
}

var streams = map[string][]string{
	"data: a\n\ndata:b\n\n":                      {"=a", "=b"},
	"data:  a \ndata\ndata: b: c\n\n":            {"= a \n\nb: c"},
	"event: x\ndata: a\n\ndata: b\n\n":           {"x=a", "=b"},
	"event: x\n\n: c\n\nretry: 5\n\ndata: a\n\n": {"=a"},
	"\ufeffdata: a\n\n\ufeffdata: b\n\n":         {"=a"},
	"data: a\r\ndata: b\r\rdata: c\n\r\n":        {"=a\nb", "=c"},
	"data:\r\n":                                  {"=..."},
	"data\n\nData: a\n\n":                        {"="},
	"data: a\n\ndata: b":                         {"=a", "=b..."},
}

func TestEvents(t *testing.T) {
	for stream, want := range streams {
		if got := events(t, strings.NewReader(stream)); !slices.Equal(got, want) {
			t.Errorf("%q gave %q, want %q", stream, got, want)
		}
	}
}

func TestAnEventIsGivenWithoutReadingOn(t *testing.T) {
	source := strings.NewReader("data: next\r\r")
	ev, err := sse.NewReader(io.MultiReader(strings.NewReader("data: a\r\r"), source)).Next()
	if err != nil || string(ev.Data) != "a" || source.Len() != int(source.Size()) {
		t.Errorf("Next() = %q, %v, with %d bytes left unread", ev.Data, err, source.Len())
	}
}

func FuzzReader(f *testing.F) {
	for stream := range streams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		want := events(t, strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream)))
		for _, r := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream)), iotest.DataErrReader(strings.NewReader(stream))} {
			if got := events(t, r); !slices.Equal(got, want) {
				t.Fatalf("events = %q, but with plain line feeds %q", got, want)
			}
		}
	})
}
