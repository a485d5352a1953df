package main

import (
	"context"
	"fmt"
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
	}{{20, 100, 2.5}, {200, 5, 6}} {
		server := modelserver.Listen(&modelserver.Handler{NoLog: true, Script: lookups(load.turns)})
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

// lookups calls a tool until it has been sent that many results, all whole and in
// order. So a loop that trims its history does not finish.
func lookups(turns int) modelserver.Script {
	lines := strings.Repeat("a line of text.\n", 64)
	return func(req modelserver.Request) modelserver.Reply {
		for i, result := range req.Results {
			if text, keyed := strings.CutPrefix(result.Text, "k"+strconv.Itoa(i)); !keyed || text != lines {
				return modelserver.Reply{Text: fmt.Sprintf("result %d is wrong", i)}
			}
		}
		n := len(req.Results)
		switch {
		case len(req.Tools) != 10 || req.Stream || req.Dialect != modelserver.Chat:
			return modelserver.Reply{Text: "the request is of another sort"}
		case n == turns-1:
			return modelserver.Reply{Text: "done"}
		}
		return modelserver.CallTool(req.Tools[n%10], map[string]any{"key": "k" + strconv.Itoa(n), "limit": 10})
	}
}
