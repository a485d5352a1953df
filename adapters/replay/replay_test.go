package replay_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/replay"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "calls.jsonl")
	req := llm.Request{Messages: []*llm.Message{llm.UserText("Is 1 < 2?")}}

	recorder, _ := replay.Create(path, nil)
	live := recorder.Wrap(llmtest.New(llmtest.Text("Yes.")))
	_, err := llm.Drain(live.Stream(ctx, req))
	if err := errors.Join(err, recorder.Close()); err != nil {
		log.Print(err)
	}

	offline, _ := replay.Open(path)
	reply, _ := llm.Drain(offline.Stream(ctx, req))
	file, _ := os.ReadFile(path)
	fmt.Printf("%s\n%s", reply.Message.Text(), file)
	// Output:
	// Yes.
	// {"format":"llm-kit.recording","version":1}
	// {"take":1,"request":{"messages":[{"role":"user","parts":[{"kind":"text","text":"Is 1 < 2?"}]}]},"response":{"message":{"role":"assistant","parts":[{"kind":"text","text":"Yes."}]},"finish":"stop"}}
}

func ask(prompt string) llm.Request {
	return llm.Request{Messages: []*llm.Message{llm.UserText(prompt)}}
}

func capped(prompt string, maxTokens int) llm.Request {
	req := ask(prompt)
	req.MaxTokens = maxTokens
	return req
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type call struct {
	req    llm.Request
	answer string // Empty means that it was not recorded.
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "new", "calls.jsonl") }

func closeRecorder(t *testing.T, r *replay.Recorder) {
	t.Helper()
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
}

// record adds one take to the recording.
func record(t *testing.T, path string, calls ...call) {
	t.Helper()
	r := must(replay.Create(path, nil))
	for _, c := range calls {
		must(llm.Drain(r.Wrap(llmtest.New(llmtest.Text(c.answer))).Stream(t.Context(), c.req)))
	}
	closeRecorder(t, r)
}

func expect(t *testing.T, path string, calls ...call) {
	t.Helper()
	m := must(replay.Open(path))
	for i, c := range calls {
		resp, err := llm.Drain(m.Stream(t.Context(), c.req))
		if e, ok := errors.AsType[*llm.Error](err); ok && c.answer == "" && e.Kind == llm.BadRequest && e.Unbilled {
			continue
		}
		if err != nil || resp.Message.Text() != c.answer {
			t.Errorf("call %d: got %s, %v; want %q", i, must(json.Marshal(resp)), err, c.answer)
		}
	}
}

func TestOrderAndTakes(t *testing.T) {
	path, a, b := newPath(t), ask("a"), ask("b")
	record(t, path, call{a, "1"}, call{b, "kept"}, call{a, "2"})
	expect(t, path, call{a, "1"}, call{a, "2"}, call{a, "2"}, call{b, "kept"})
	record(t, path, call{a, "new"})
	expect(t, path, call{a, "new"}, call{a, "new"}, call{b, "kept"})
}

func TestOutputCap(t *testing.T) {
	path := newPath(t)
	record(t, path, call{capped("a", 9), "nine"}, call{capped("b", 9), "nine"}, call{ask("b"), "free"}, call{ask("c"), "old"})
	record(t, path, call{capped("c", 9), "new"})
	expect(t, path, call{ask("a"), "nine"}, call{capped("a", 9), "nine"}, call{capped("a", 8), ""},
		call{ask("b"), "free"}, call{capped("b", 9), "nine"}, call{ask("c"), "new"})
}

func TestWhatCountsInARequest(t *testing.T) {
	with := func(id string, change func(*llm.Request)) llm.Request {
		req := ask("a\xff")
		req.Schema = json.RawMessage(`{"a":1,"b":["é<",9007199254740993]}`)
		req.Messages = append(req.Messages,
			&llm.Message{Role: llm.RoleAssistant, Parts: []llm.Part{{Kind: llm.PartToolCall, Call: &llm.ToolCall{ID: id, Arguments: []byte("{}")}}}},
			&llm.Message{Role: llm.RoleTool, Parts: []llm.Part{{Kind: llm.PartToolResult, Result: &llm.ToolResult{CallID: id}}}})
		change(&req)
		return req
	}
	path := newPath(t)
	record(t, path, call{with("x", func(*llm.Request) {}), "yes"})
	expect(t, path,
		call{with("y", func(r *llm.Request) { r.User, r.NoStream = "u", true }), "yes"},
		call{with("x", func(r *llm.Request) { r.Schema = []byte(` {"b": ["\u00e9\u003c", 9007199254740993], "a": 1.0}`) }), "yes"},
		call{with("x", func(r *llm.Request) { r.Schema = []byte(`{"a":1,"b":["é<",9007199254740992]}`) }), ""},
		call{with("x", func(r *llm.Request) { r.Schema = []byte(`{`) }), ""},
		call{with("x", func(r *llm.Request) { r.Temperature = new(0.0) }), ""},
		call{with("x", func(r *llm.Request) { r.System = "s" }), ""},
		call{with("x", func(r *llm.Request) { r.Tools = []*llm.Tool{{Name: "t"}} }), ""},
		call{with("x", func(r *llm.Request) { r.Messages[2].Parts[0].Result.CallID = "other" }), ""},
	)
}

func TestRedactionKeepsMatching(t *testing.T) {
	const secret = `hun"ter2`
	quoted := string(must(json.Marshal(secret)))
	converse := func(m llm.Model) string {
		req := ask("use " + secret)
		req.System, req.Extras = secret, map[string]json.RawMessage{"x": []byte(quoted)}
		req.Tools = []*llm.Tool{{Name: "login", Description: secret, Parameters: []byte(`{"default":` + quoted + `}`)}}
		first := must(llm.Drain(m.Stream(t.Context(), req))).Message
		result := &llm.ToolResult{CallID: first.Calls()[0].ID, Content: secret}
		req.Messages = append(req.Messages, first, &llm.Message{Role: llm.RoleTool, Parts: []llm.Part{{Kind: llm.PartToolResult, Result: result}}})
		return string(first.Calls()[0].Arguments) + must(llm.Drain(m.Stream(t.Context(), req))).Message.Text()
	}
	path := newPath(t)
	r := must(replay.Create(path, strings.NewReplacer(secret, "***").Replace))
	live := converse(r.Wrap(llmtest.New(llmtest.Call("login", `{"z":`+quoted+`,"a":1}`), llmtest.Text(secret))))
	closeRecorder(t, r)
	if want := `{"z":` + quoted + `,"a":1}` + secret; live != want {
		t.Errorf("the live caller got %s, want %s", live, want)
	}
	if file := string(must(os.ReadFile(path))); strings.Contains(file, "ter2") {
		t.Errorf("the secret is in the file:\n%s", file)
	}
	if got, want := converse(must(replay.Open(path))), `{"z":"***","a":1}***`; got != want {
		t.Errorf("replayed %s, want %s", got, want)
	}
}

func TestNotRecorded(t *testing.T) {
	path := newPath(t)
	r := must(replay.Create(path, nil))
	req := ask("Sort this ticket: " + strings.Repeat("k", 100))
	if _, err := llm.Drain(r.Wrap(llmtest.New(llmtest.Fail(&llm.Error{Kind: llm.Server}))).Stream(t.Context(), req)); err == nil {
		t.Error("the recorder swallowed a failure")
	}
	closeRecorder(t, r)
	_, err := llm.Drain(must(replay.Open(path)).Stream(t.Context(), req))
	for _, want := range []string{"not recorded", `"Sort this ticket: ..."`, "--record " + path} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to say %s", err, want)
		}
	}
}

func TestDeltaThenResponse(t *testing.T) {
	path := newPath(t)
	record(t, path, call{ask("a"), "one two"})
	var events []llm.Event
	for ev := range must(replay.Open(path)).Stream(t.Context(), ask("a")) {
		events = append(events, ev)
	}
	if len(events) != 2 || events[0].Text != "one two" || events[1].Response == nil {
		t.Errorf("got %+v", events)
	}
}

func TestParallelCalls(t *testing.T) {
	path := newPath(t)
	r := must(replay.Create(path, nil))
	var calls []call
	var wg sync.WaitGroup
	for i := range 64 {
		c := call{ask(strconv.Itoa(i)), strings.Repeat(strconv.Itoa(i), 5000)}
		calls = append(calls, c)
		wg.Go(func() { must(llm.Drain(r.Wrap(llmtest.New(llmtest.Text(c.answer))).Stream(t.Context(), c.req))) })
	}
	wg.Wait()
	expect(t, path, calls...) // Before Close, as after a kill.
	closeRecorder(t, r)
}

// A kill can leave any prefix of the file.
func TestTornAtEveryByte(t *testing.T) {
	path := newPath(t)
	first, later := call{ask("é"), "1"}, call{ask("b"), "2"}
	record(t, path, first)
	whole := must(os.ReadFile(path))
	for n := range len(whole) + 1 {
		if err := os.WriteFile(path, whole[:n], 0o600); err != nil {
			t.Fatal(err)
		}
		want := first
		if n < len(whole)-len("\n") {
			want.answer = ""
		}
		expect(t, path, want)
		record(t, path, later)
		expect(t, path, want, later)
	}
}

func TestBadFilesAreRefusedUntouched(t *testing.T) {
	path := newPath(t)
	record(t, path, call{ask("a"), "1"})
	good := string(must(os.ReadFile(path)))
	for content, want := range map[string]string{
		"notes":                     "not a recording",
		`{"id":1}` + "\n":           "not a recording",
		strings.Repeat("x", 10_000): "not a recording",
		strings.Replace(good, `"version":1`, `"version":2`, 1): "version 2",
		good + `{"take":1,"requ` + "\n":                        "calls.jsonl:3:",
		good + "\n{}\n":                                        "calls.jsonl:4:",
		good + "my notes":                                      "calls.jsonl:3:",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, openErr := replay.Open(path)
		_, createErr := replay.Create(path, nil)
		for _, err := range []error{openErr, createErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40q: got %v, want %q", content, err, want)
			}
		}
		if string(must(os.ReadFile(path))) != content {
			t.Errorf("%.40q was changed", content)
		}
	}
}

func TestBOMAndCRLF(t *testing.T) {
	path := newPath(t)
	a, b := call{ask("a"), "1"}, call{ask("b"), "2"}
	record(t, path, a)
	edited := "\ufeff" + strings.ReplaceAll(string(must(os.ReadFile(path))), "\n", "\r\n")
	if err := os.WriteFile(path, []byte(edited), 0o600); err != nil {
		t.Fatal(err)
	}
	record(t, path, b)
	expect(t, path, a, b)
}

func TestSecondWriterIsNotOverwritten(t *testing.T) {
	path := newPath(t)
	r := must(replay.Create(path, nil))
	record(t, path, call{ask("a"), "1"})
	must(llm.Drain(r.Wrap(llmtest.New(llmtest.Text("2"))).Stream(t.Context(), ask("b"))))
	if err := r.Close(); err == nil || !strings.Contains(err.Error(), "something else is writing") {
		t.Errorf("Close() = %v, want the loss reported", err)
	}
	expect(t, path, call{ask("a"), "1"})
}
