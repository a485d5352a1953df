package interrupt_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
)

const document = `{"schema":"job-kit.interrupt-request/v1","kind":"deploy","request_schema":{},"payload":{"to":"staging"},"expires_in_s":60}`

func TestParseRequest(t *testing.T) {
	for _, c := range [][3]string{
		{`60`, `null`, "valid"},
		{`60`, `2147483647`, "valid"},
		{`60`, `2147483648`, "/expires_in_s"},
		{`60`, `0`, "/expires_in_s"},
		{`60`, `60.0`, "/expires_in_s"},
		{`job-kit`, `plugins-kit`, "/schema"},
		{`deploy`, strings.Repeat("k", 65), "/kind"},
		{`"kind"`, `"sort"`, "/sort"},
		{`{}`, `{"uniqueItems":true}`, "/request_schema/uniqueItems"},
		{`{}`, `true`, "/request_schema"},
		{`{"to":"staging"}`, `"staging"`, "/payload"},
		{`"staging"`, `1,"to":2`, "/payload/to"},
		{`staging`, strings.Repeat("x", interrupt.MaxRequestBytes), ""},
	} {
		r, err := interrupt.ParseRequest([]byte(strings.Replace(document, c[0], c[1], 1)), interrupt.JobRequestV1)
		if err == nil {
			err = r.Validate(interrupt.JobRequestV1)
		}
		fault, _ := errors.AsType[*canon.Error](err)
		if c[2] == "valid" && err != nil || c[2] != "valid" && (!errors.Is(err, interrupt.ErrRequest) || fault.Pointer != c[2]) {
			t.Errorf("with %.40s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func open() *interrupt.Interrupt {
	r, err := interrupt.ParseRequest([]byte(document), interrupt.JobRequestV1)
	if err != nil {
		log.Fatal(err)
	}
	return &interrupt.Interrupt{ID: "1", Request: r, CreatedAt: time.Date(2030, 6, 1, 12, 0, 0, 0, time.UTC)}
}

func answer(input string) interrupt.Decision {
	return interrupt.Decision{Action: interrupt.Answer, Input: json.RawMessage(input)}
}

func reject(reason string) interrupt.Decision {
	return interrupt.Decision{Action: interrupt.Reject, Reason: reason}
}

var errFalse = errors.New("false is refused")

func refuseFalse(_, input []byte) error {
	if string(input) == "false" {
		return errFalse
	}
	return nil
}

func TestRefusedDecisionChangesNothing(t *testing.T) {
	for _, c := range []struct {
		decision interrupt.Decision
		want     error
	}{
		{interrupt.Decision{Action: "approve"}, interrupt.ErrDecision},
		{interrupt.Decision{Action: interrupt.Answer, Reason: "why"}, interrupt.ErrDecision},
		{interrupt.Decision{Action: interrupt.Reject, Input: json.RawMessage("1")}, interrupt.ErrDecision},
		{answer(" false"), errFalse},
		{answer("{"), interrupt.ErrInput},
		{answer(`"` + strings.Repeat("é", interrupt.MaxInputBytes/6+1) + `"`), interrupt.ErrInput},
		{answer(strings.Repeat("[", canon.MaxDepth) + strings.Repeat("]", canon.MaxDepth)), interrupt.ErrInput},
	} {
		i := open()
		if changed, err := i.Resolve(c.decision, i.CreatedAt, refuseFalse); !errors.Is(err, c.want) || changed || i.Resolution != nil {
			t.Errorf("Resolve(%.40s) = %v, %v, want %v", c.decision, changed, err, c.want)
		}
	}
}

func TestReplayAfterStorage(t *testing.T) {
	long := strings.Repeat("é", interrupt.MaxReasonLength)
	for _, c := range []struct {
		first, second interrupt.Decision
		want          error
	}{
		{answer(`{"a":"<","b":1}`), answer(`{"b": 1, "a": "<"}`), nil},
		{answer(``), answer(`null`), nil},
		{reject(long + "a"), reject(long + "b"), nil},
		{answer(`1`), answer(`1.0`), interrupt.ErrConflict},
		{answer(`null`), reject(""), interrupt.ErrConflict},
		{reject("no"), reject(""), interrupt.ErrConflict},
	} {
		i := open()
		if changed, err := i.Resolve(c.first, i.CreatedAt, refuseFalse); !changed {
			t.Fatal(err)
		}
		var loaded interrupt.Interrupt
		if stored, err := json.Marshal(i); err != nil || json.Unmarshal(stored, &loaded) != nil {
			t.Fatalf("cannot store %s: %v", stored, err)
		}
		changed, err := loaded.Resolve(c.second, i.ExpiresAt(), refuseFalse)
		if changed || !errors.Is(err, c.want) {
			t.Errorf("%.40s then %.40s = %v, %v, want %v", c.first, c.second, changed, err, c.want)
		}
		before, _ := i.Document("job-kit")
		if after, err := loaded.Document("job-kit"); err != nil || string(after) != string(before) {
			t.Errorf("the document went from %s to %s, %v", before, after, err)
		}
	}
}

func TestLapse(t *testing.T) {
	i := open()
	end := i.CreatedAt.Add(time.Minute)
	if _, err := i.Resolve(answer("1"), end, refuseFalse); !errors.Is(err, interrupt.ErrExpired) {
		t.Errorf("an answer on the dot: got %v, want ErrExpired", err)
	}
	if early, due, again := i.Expire(end.Add(-1)), i.Expire(end), i.Expire(end); early || !due || again {
		t.Errorf("Expire early, when due and again = %v, %v, %v", early, due, again)
	}
	i = open()
	if i.Request.ExpiresInSeconds = 0; i.Lapsed(end.AddDate(100, 0, 0)) {
		t.Error("a request with no expiry lapsed")
	}
}

func ExampleInterrupt_Resolve() {
	i := open()
	for _, input := range []string{`"now"`, `"now"`, `"later"`} {
		fmt.Println(i.Resolve(answer(input), i.CreatedAt.Add(time.Second), refuseFalse))
	}
	doc, _ := i.Document("job-kit")
	fmt.Println(string(doc))
	// Output:
	// true <nil>
	// false <nil>
	// false the interrupt was already resolved otherwise: it was answered
	// {"input":"now","interrupt_id":"1","kind":"deploy","outcome":"answered","payload":{"to":"staging"},"resolved_at":"2030-06-01T12:00:01Z","schema":"job-kit.interrupt-resolution/v1"}
}
