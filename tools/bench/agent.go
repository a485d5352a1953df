package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// benchAgent measures the CPU of a turn, which here is one model call and one
// of ten tools with a 1 KB result: over HTTP, not streamed and not stored. Each
// loop is a process of its own with default settings, apart from the server.
func benchAgent(ctx context.Context, r *rig) error {
	ours := filepath.Join(r.dir, "loop")
	build := r.command(ctx, "go", "build", "-o", ours, "./tools/bench/loop")
	build.Dir = r.root
	if _, err := execute(build); err != nil {
		return err
	}
	for _, load := range []struct {
		turns, sessions int
		target          float64
	}{{20, 200, 2.5}, {200, 10, 6}} {
		server := httptest.NewServer(lookups(load.turns))
		perTurn := func(program string) func() (float64, error) {
			run := func(sessions int) (execution, error) {
				e, err := execute(r.command(ctx, program, server.URL+"/v1", strconv.Itoa(load.turns), strconv.Itoa(sessions)))
				if err == nil && e.stdout != strings.Repeat("done\n", sessions) {
					err = fmt.Errorf("%s answered %.200q", program, e.stdout)
				}
				return e, err
			}
			return func() (float64, error) {
				// Taking off a run of one session leaves out start-up and warm-up.
				short, err := run(1)
				if err != nil {
					return 0, err
				}
				long, err := run(1 + load.sessions)
				return float64((long.cpu - short.cpu).Microseconds()) / float64(load.sessions*load.turns), err
			}
		}
		m, err := medians(5, perTurn(ours), perTurn(r.peer("fantasy")))
		server.Close()
		if err != nil {
			return err
		}
		row{
			measure: fmt.Sprintf("Agent CPU a turn at %d turns, µs", load.turns), ours: m[0],
			against: "fantasy 0.41.2", theirs: m[1], lessIsBetter: true, target: load.target,
		}.print()
	}
	return nil
}

// lookups calls a tool until a session has had its turns. It only counts a
// request's results, so that its own work does not crowd the loop out of the
// machine's caches. The last request holds the whole history, and is read in full.
func lookups(turns int) http.Handler {
	const call = `{"id":"chatcmpl-%[1]d","object":"chat.completion","created":1,"model":"scripted","choices":[{"index":0,` +
		`"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_%[1]d","type":"function","function":` +
		`{"name":"lookup_%[2]d","arguments":"{\"key\":\"k%[1]d\",\"limit\":10}"}}]},"finish_reason":"tool_calls"}],` +
		`"usage":{"prompt_tokens":%[3]d,"completion_tokens":20,"total_tokens":%[4]d}}`
	last := &modelserver.Handler{NoLog: true, Script: checkLookups}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := make([]byte, max(r.ContentLength, 0))
		if _, err := io.ReadFull(r.Body, body); err != nil {
			return
		}
		n := bytes.Count(body, []byte(`"tool_call_id"`))
		if n >= turns-1 {
			r.Body = io.NopCloser(bytes.NewReader(body))
			last.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, call, n, n%10, len(body)/4, len(body)/4+20)
	})
}

// checkLookups says "done" if every result is whole and in its place.
func checkLookups(req modelserver.Request) modelserver.Reply {
	lines := strings.Repeat("a line of text.\n", 64)
	for i, result := range req.Results {
		if result.Text != "k"+strconv.Itoa(i)+lines {
			return modelserver.Reply{Text: fmt.Sprintf("result %d is wrong", i)}
		}
	}
	if len(req.Tools) != 10 || req.Stream || req.Dialect != modelserver.Chat {
		return modelserver.Reply{Text: "the request is of another sort"}
	}
	return modelserver.Reply{Text: "done"}
}
