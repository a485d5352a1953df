package event_test

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/event"
)

type payload = map[string]any

func sample(name string, p payload) event.Event {
	e := event.Event{
		Identity: event.Identity{RunID: "r", UnitID: "u", AttemptID: "1"},
		Name:     name, At: "2030-06-01T12:00:00.120Z", Source: event.Source{Plugin: "jobs"}, Payload: p,
	}
	if name == event.Terminal || name == event.Contract {
		e.Identity.AttemptID = ""
	}
	return e
}

func result() event.Event { return sample(event.Result, payload{"status": "ok"}) }

func line(t testing.TB, e event.Event) string {
	t.Helper()
	data, err := e.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// fault returns where err points, or "valid".
func fault(err error) string {
	if err == nil {
		return "valid"
	}
	if e, ok := errors.AsType[*event.Error](err); ok {
		return e.Pointer
	}
	return err.Error()
}

func TestParse(t *testing.T) {
	base := line(t, result())
	for _, c := range [][3]string{
		{`"seq":0`, `"seq":9223372036854775807`, "valid"},
		{`"seq":0`, `"seq":9223372036854775808`, "/seq"},
		{`"seq":0`, `"seq":0.0`, "/seq"},
		{`"seq":0`, `"seq":false`, "/seq"},
		{`"seq":0`, `"seq":0,"seq":0`, "/seq"},
		{`"seq":0`, `"z":0,"b":0`, "/z"},
		{`"run_id":"r"`, `"z":0,"b":0`, "/identity/z"},
		{`"run_id":"r","unit_id":"u"`, `"run_id":"","unit_id":null`, "/identity/unit_id"},
		{`"r"`, `"` + strings.Repeat("é", 200) + `"`, "valid"},
		{`"r"`, `"` + strings.Repeat("r", 201) + `"`, "/identity/run_id"},
		{`"r"`, `"r\u009f"`, "/identity/run_id"},
		{`,"unit_id":"u"`, ``, "/identity/attempt_id"},
		{`"attempt_id":"1",`, ``, "/identity"},
		{`"jobs"`, `"jobs","model":""`, "/source/model"},
		{`"result"`, `"jobs:seen"`, "valid"},
		{`"result"`, `"rows:seen"`, "/event"},
		{`"result"`, `"interrupt"`, "/event"},
		{`"result"`, `"terminal"`, "/identity/attempt_id"},
		{`/v1`, `/v4`, "/schema"},
		{`.120Z`, `.12Z`, "/at"},
		{`.120Z`, `,120Z`, "/at"},
		{`.120Z`, `+00:00`, "/at"},
		{`06-01`, `02-30`, "/at"},
		{`2030`, `٢٠٣٠`, "/at"},
		{`"ok"`, `""`, "/payload/status"},
		{`{"status":"ok"}`, `null`, "/payload"},
	} {
		text := strings.Replace(base, c[0], c[1], 1)
		e, err := event.Parse([]byte(text))
		if fault(err) != c[2] {
			t.Errorf("Parse(%s) = %v, want %s", text, err, c[2])
		}
		if want, _ := canon.Format([]byte(text)); err == nil && line(t, e) != string(want) {
			t.Errorf("%s came back as %s", want, line(t, e))
		}
	}
}

func TestGoPayloads(t *testing.T) {
	type word string
	text := func(n int) payload { return payload{"p": strings.Repeat("x", n-len(`{"p":""}`))} }
	deep := json.RawMessage(strings.Repeat("[", canon.MaxDepth-1) + strings.Repeat("]", canon.MaxDepth-1))
	for _, c := range []struct {
		name    string
		payload payload
		want    string
	}{
		{event.CallStarted, nil, "valid"},
		{event.CallStarted, text(event.MaxPayloadBytes), "valid"},
		{event.CallStarted, text(event.MaxPayloadBytes + 1), "/payload"},
		{event.CallStarted, payload{"n": []float64{math.NaN()}}, "/payload/n/0"},
		{event.CallStarted, payload{"n": deep}, "/payload/n" + strings.Repeat("/0", canon.MaxDepth-2)},
		{event.Result, payload{"status": word("ok")}, "valid"},
		{event.Usage, event.Tokens{Total: 9}.Payload(), "valid"},
		{event.Usage, event.Tokens{Output: -1}.Payload(), "/payload/output_tokens"},
		{event.Usage, payload{"input_tokens": uint8(1), "output_tokens": (*int)(nil), "cache_hit_tokens": 1.0}, "/payload/cache_hit_tokens"},
		{event.Interrupt, payload{"interrupt_id": "1", "kind": "k", "phase": "expired", "expires_at": event.At(time.Now())}, "valid"},
		{event.Interrupt, payload{"interrupt_id": "1", "kind": "k", "phase": "expired", "reason": "late"}, "/payload/reason"},
		{event.Contract, payload{"artifact": "a", "kind": "schema", "verdict": "missing"}, "/payload/schema_digest"},
		{event.Contract, payload{"artifact": "a", "kind": "opaque-file", "verdict": "violated"}, "/payload/verdict"},
	} {
		if err := sample(c.name, c.payload).Validate(); fault(err) != c.want {
			t.Errorf("%s %.100v: got %v, want %s", c.name, c.payload, err, c.want)
		}
	}
}

func TestAt(t *testing.T) {
	zone := time.FixedZone("", 3600)
	for nanos, want := range map[int]event.Timestamp{999: "2030-01-01T00:00:00Z", 5e8: "2030-01-01T00:00:00.500000Z"} {
		if got := event.At(time.Date(2030, 1, 1, 1, 0, 0, nanos, zone)); got != want {
			t.Errorf("At = %s, want %s", got, want)
		}
	}
}

func TestStreamRules(t *testing.T) {
	phase := func(p string) event.Event {
		return sample(event.Interrupt, payload{"interrupt_id": "1", "kind": "k", "phase": p})
	}
	asked, closed := phase(event.PhaseRequested), phase(event.PhaseRejected)
	end := sample(event.Terminal, payload{"state": "done"})
	judged := sample(event.Contract, payload{"artifact": "a", "kind": "opaque-file", "verdict": "missing"})
	retry, otherUnit := result(), result()
	retry.Identity.AttemptID, otherUnit.Identity.UnitID = "2", "v"
	for want, events := range map[string][]event.Event{
		"valid":               {asked, closed, result(), retry, judged, end, sample("jobs:seen", nil), otherUnit},
		"/1/event":            {result(), result()},
		"/2/event":            {result(), end, retry},
		"/1/payload/artifact": {judged, judged},
		"/0/payload/phase":    {closed},
		"/1/payload/phase":    {asked, asked},
		"/2/payload/phase":    {asked, closed, closed},
		"/1/payload/status":   {asked, sample(event.Result, nil)},
	} {
		for i := range events {
			events[i].Seq = int64(2 * i)
		}
		if err := event.ValidateStream(events); fault(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := event.ValidateStream([]event.Event{result(), otherUnit, retry}); fault(err) != "/2/seq" {
		t.Errorf("a repeated seq: got %v, want /2/seq", err)
	}
}

func TestEmitNumbersOnlyWhatItWrites(t *testing.T) {
	var file strings.Builder
	w := event.NewWriter(&file)
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			for _, e := range []event.Event{sample("Bad", nil), result(), sample(event.CallStarted, nil)} {
				_, _ = w.Emit(e) // The first is always refused, and the second all but once.
			}
		})
	}
	wg.Wait()
	events, err := event.ReadAll(strings.NewReader(file.String()))
	if err != nil || len(events) != 21 || events[20].Seq != 20 {
		t.Errorf("read %d events, %v; want 21 with no gap:\n%s", len(events), err, &file)
	}
}

type failsOnce struct{ writes int }

func (f *failsOnce) Write(p []byte) (int, error) {
	if f.writes++; f.writes == 1 {
		return 1, io.ErrShortWrite
	}
	return len(p), nil
}

func TestNothingFollowsHalfALine(t *testing.T) {
	w := event.NewWriter(&failsOnce{})
	for range 2 {
		if _, err := w.Emit(sample(event.CallStarted, nil)); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("Emit = %v, want the write's error", err)
		}
	}
}

func TestReadAllNamesTheLine(t *testing.T) {
	good := line(t, result()) + "\r\n"
	for name, second := range map[string]string{
		"blank": "\n", "torn": good[:40], "repeated": good, "endless": strings.Repeat(" ", 2*event.MaxBytes),
	} {
		_, err := event.ReadAll(strings.NewReader(good + second))
		if e, ok := errors.AsType[*event.Error](err); !ok || e.Line != 2 {
			t.Errorf("%s: got %v, want a fault on line 2", name, err)
		}
	}
	broken := io.MultiReader(strings.NewReader(good[:40]), iotest.ErrReader(fs.ErrClosed))
	if _, err := event.ReadAll(broken); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v, want the reader's error", err)
	}
}

func TestCreate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.jsonl")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := event.Create(path, event.Exclusive); !errors.Is(err, fs.ErrExist) {
		t.Errorf("Exclusive: got %v, want ErrExist", err)
	}
	f, err := event.Create(path, event.Truncate)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if data, err := os.ReadFile(path); err != nil || len(data) > 0 {
		t.Errorf("Truncate left %q, %v", data, err)
	}
}

func BenchmarkMarshal(b *testing.B) {
	e := sample(event.Usage, event.Tokens{Input: 1200, Output: 80, Total: 1280}.Payload())
	for b.Loop() {
		if _, err := e.Marshal(); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	data := []byte(line(b, sample(event.Usage, event.Tokens{Input: 1200, Output: 80, Total: 1280}.Payload())))
	for b.Loop() {
		if _, err := event.Parse(data); err != nil {
			b.Fatal(err)
		}
	}
}
