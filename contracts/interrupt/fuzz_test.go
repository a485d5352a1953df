package interrupt_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
)

// A request that is read can be answered, and gives the same document once it has been stored.
func FuzzRequestAndAnswer(f *testing.F) {
	f.Add(document, `{"b":1.0, "a":"<é>"}`)
	f.Fuzz(func(t *testing.T, text, input string) {
		request, err := interrupt.ParseRequest([]byte(text), interrupt.JobRequestV1)
		if err != nil {
			if !errors.Is(err, interrupt.ErrRequest) {
				t.Fatalf("the error %v is not ErrRequest", err)
			}
			return
		}
		now := time.Unix(1e9, 0).UTC()
		asked := &interrupt.Interrupt{ID: "i", Request: request, CreatedAt: now}
		if err := request.Validate(interrupt.JobRequestV1); err != nil || asked.Lapsed(now) {
			t.Fatalf("%+v is at fault or has lapsed at once: %v", request, err)
		}
		if _, err := asked.Resolve(answer(input), now, refuseFalse); err != nil {
			if asked.Resolution != nil {
				t.Fatal("a refused answer was recorded")
			}
			return
		}
		var loaded interrupt.Interrupt
		stored, err := json.Marshal(asked)
		if err = errors.Join(err, json.Unmarshal(stored, &loaded)); err != nil {
			t.Fatal(err)
		}
		want, err1 := asked.Document("job-kit")
		got, err2 := loaded.Document("job-kit")
		_, err3 := canon.Decode(got)
		changed, err4 := loaded.Resolve(answer(input), now, refuseFalse)
		if err := errors.Join(err1, err2, err3, err4); err != nil || changed || string(got) != string(want) {
			t.Fatalf("once stored %s, %v, want %s", got, err, want)
		}
	})
}
