package event_test

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/event"
)

// An event that is read is written as the canonical form of its text.
func FuzzParse(f *testing.F) {
	f.Add(line(f, result()))
	f.Add(line(f, sample(event.Usage, event.Tokens{Input: 3, Output: 4}.Payload())))
	f.Fuzz(func(t *testing.T, text string) {
		e, err := event.Parse([]byte(text))
		if err != nil {
			if _, ok := errors.AsType[*event.Error](err); !ok {
				t.Fatalf("the error %v is not an *event.Error", err)
			}
			return
		}
		got, err1 := e.Marshal()
		want, err2 := canon.Format([]byte(text))
		if err := errors.Join(err1, err2); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("Marshal() = %s, %v, want %s", got, err, want)
		}
	})
}

func FuzzReadAllInAnyPieces(f *testing.F) {
	f.Add(line(f, result()) + "\r\n")
	f.Add(line(f, result()) + "\n" + line(f, result()))
	f.Fuzz(func(t *testing.T, text string) {
		want, wantErr := event.ReadAll(strings.NewReader(text))
		if got, err := event.ReadAll(iotest.OneByteReader(strings.NewReader(text))); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(err, wantErr) {
			t.Fatalf("in pieces %v, %v, and whole %v, %v", got, err, want, wantErr)
		}
	})
}
