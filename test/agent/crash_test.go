package agent

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/agent/builtin"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// victim runs one turn to its end, in a stored session or inside a unit. It adds
// what it does to a file, and kills itself at the point named.
func victim(dir, mode, fatal string) {
	ctx := context.Background()
	reach := func(point string) {
		f, err := os.OpenFile(filepath.Join(dir, "log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			log.Fatal(err)
		}
		if fmt.Fprintln(f, point); point == fatal {
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		}
	}
	script := []llmtest.Step{llmtest.Call("todo_add", `{"text":"mail"}`), llmtest.Call("send_mail", ""), llmtest.Call("read", ""), llmtest.Call("todo_list", "")}
	model := llmtest.New(llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
		got := results(req.Messages)
		if reach(fmt.Sprint("model ", len(got))); len(got) < len(script) {
			return script[len(got)]
		}
		return llmtest.Text(strings.Join(got[1:], "|"))
	}).Usage(llm.Usage{Input: 1, Output: 1}).Forever())
	effect := func(name string) agent.Tool {
		return tool(name, func(context.Context) (string, error) { reach(name); return name + " done", nil })
	}
	db, err := sqlite.Open(ctx, filepath.Join(dir, "store.db"))
	if err != nil {
		log.Fatal(err)
	}
	a, err := agent.New(agent.Config{
		Model: model, Price: &budget.Price{Output: 1e6 * money.Cent}, Request: llm.Request{MaxTokens: 10}, Store: db,
		Tools: []agent.Tool{effect("send_mail"), effect("read").Repeatable()}, Plugins: builtin.All(),
		OnEvent: func(_ context.Context, e agent.Event) { reach(strings.TrimSpace(string(e.Type) + " " + e.Tool)) },
	})
	if err != nil {
		log.Fatal(err)
	}
	var res *agent.Result
	if mode == "unit" {
		err = inUnit(ctx, durable.New(db, redact.New()), func(ctx context.Context, u *durable.Unit) (err error) {
			res, err = a.SessionIn(u, "try-1").Query(ctx, "Send it.")
			return err
		})
	} else if res, err = a.Session("s").Resume(ctx); errors.Is(err, agent.ErrNoTurn) {
		res, err = a.Session("s").Query(ctx, "Send it.")
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\nspent %s, held %s\n", res.Text, res.Cost.Spent, res.Cost.Held)
}

// inUnit has one go at the only unit of the run "r".
func inUnit(ctx context.Context, engine *durable.Engine, work func(context.Context, *durable.Unit) error) error {
	run, err := engine.Create(ctx, durable.Spec{ID: "r", Kind: "job", Cap: budget.DefaultCap, Units: []string{"u"}})
	if err != nil {
		if run, err = engine.Resume(ctx, "r"); err != nil {
			return err
		}
	}
	return errors.Join(run.Work(ctx, durable.Pass{}, func(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
		return durable.Verdict{State: "done"}, work(ctx, u)
	}), run.Close())
}

func TestFieldFault35ACrashRepeatsNoFinishedTool(t *testing.T) {
	const sent, unknown = "send_mail done|read done", "The call was interrupted, and its outcome is unknown"
	for _, mode := range []string{"session", "unit"} {
		for _, c := range []struct {
			fatal, answer, held    string
			reads, reported, asked int
		}{
			{"turn.start", sent, "$0.00", 1, 0, 5},
			{"model 1", sent, "$0.10", 1, 0, 6},
			{"tool.call send_mail", sent, "$0.00", 1, 0, 5},
			{"send_mail", unknown, "$0.00", 1, 1, 5},
			{"tool.result send_mail", sent, "$0.00", 1, 0, 5},
			{"model 2", sent, "$0.10", 1, 0, 6},
			{"read", sent, "$0.00", 2, 1, 5},
			{"turn.end", sent, "$0.00", 1, 0, 5},
		} {
			t.Run(mode+" killed at "+c.fatal, func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				run := func(fatal string) (string, error) {
					cmd := exec.CommandContext(t.Context(), must(os.Executable())(t), dir, mode, fatal)
					cmd.Env = testenv.Env(t, roleVariable+"=victim")
					out, err := cmd.CombinedOutput()
					return string(out), err
				}
				if out, err := run(c.fatal); err == nil || out != "" {
					t.Fatalf("the first process was not killed: %v: %s", err, out)
				}
				out, err := run("never")
				equal(t, "the second process", err, nil)
				contains(t, out, c.answer, `[{"id":1,"text":"mail","done":false}]`, "spent $0.05, held "+c.held)

				done := "\n" + strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(dir, "log")))(t)), "\n", "\n\n")
				equal(t, "mails sent", strings.Count(done, "\nsend_mail\n"), 1)
				equal(t, "reads", strings.Count(done, "\nread\n"), c.reads)
				equal(t, "interruptions reported", strings.Count(done, "\ntool.interrupted"), c.reported)
				equal(t, "model calls", strings.Count(done, "\nmodel "), c.asked)
			})
		}
	}
}
