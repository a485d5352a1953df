package pipeline

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// library is a pipeline between two tables in memory, on the real store. Its model
// answers a prompt with the prompt, unless the test says otherwise.
type library struct {
	*pipeline.Pipeline
	t       *testing.T
	runner  *pipeline.Runner
	in, out *table.Memory
	backend route.Backend
	model   *llmtest.Model
}

var usage = llm.Usage{Input: tokensIn, Output: tokensOut}

func echo(_ context.Context, req llm.Request) llmtest.Step {
	return llmtest.Text(req.Messages[0].Text()).Usage(usage)
}

func newLibrary(t *testing.T, rows int, answer func(context.Context, llm.Request) llmtest.Step) *library {
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	l := &library{t: t, in: &table.Memory{Header: []string{"id", "text"}}, out: &table.Memory{}, model: llmtest.New(llmtest.Func(answer).Forever())}
	for i := range rows {
		l.in.Rows = append(l.in.Rows, []table.Cell{table.Text(fmt.Sprint(i)), table.Text(ticket(i))})
	}
	l.backend.Model = l.model
	l.Pipeline = &pipeline.Pipeline{
		Name: "test", Input: l.in, Output: l.out, Key: "id", Models: []string{"m"},
		Steps: []pipeline.Step{{ID: "answer", Prompt: "${text}", MaxTokens: 50}},
	}
	entry, _ := route.NewEntry("m", "openai", "m")
	entry.Price = &budget.Price{Input: money.Dollar, Output: money.Dollar}
	l.runner = &pipeline.Runner{
		Engine: durable.New(db, redact.New()), Registry: route.NewRegistry(entry),
		Router: route.New(route.Config{Open: func(context.Context, route.Entry) (route.Backend, error) { return l.backend, nil }}),
	}
	return l
}

func (l *library) run() *pipeline.Report {
	l.t.Helper()
	report, err := l.runner.Run(l.t.Context(), l.Pipeline, pipeline.Pass{})
	must(l.t, err)
	return report
}

func (l *library) answers() (texts []string) {
	for _, row := range l.out.Rows {
		texts = append(texts, row[2].Text)
	}
	return texts
}

func TestRandomEditsSortsAndChangesLoseNothing(t *testing.T) {
	l, random := newLibrary(t, 40, echo), rand.New(rand.NewPCG(7, 7))
	edited, asked := map[string]string{}, map[string]bool{}
	shuffle := func(rows [][]table.Cell) {
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	}
	for round := range 15 {
		l.run()
		var want []string
		for _, row := range l.in.Rows {
			answer, mine := edited[row[0].Text]
			if !mine {
				answer, asked[row[1].Text] = row[1].Text, true
			}
			want = append(want, answer)
		}
		equal(t, "answers", l.answers(), want)
		equal(t, "calls", len(l.model.Requests()), len(asked))

		for range 3 {
			row := l.out.Rows[random.IntN(len(l.out.Rows))]
			row[2] = table.Text([]string{"", fmt.Sprint("mine ", round)}[random.IntN(2)])
			edited[row[0].Text] = row[2].Text
			l.in.Rows[random.IntN(len(l.in.Rows))][1] = table.Text(ticket(random.IntN(80)))
		}
		l.in.Rows = append(l.in.Rows, []table.Cell{table.Text(fmt.Sprint("new ", round)), table.Text(ticket(random.IntN(80)))})
		shuffle(l.in.Rows)
		shuffle(l.out.Rows)
		l.out.Rows = slices.DeleteFunc(l.out.Rows, func(row []table.Cell) bool {
			_, mine := edited[row[0].Text]
			return !mine && random.IntN(10) == 0
		})
	}
}

// dying is a document whose commit reports a failure, before or after it takes
// effect, which leaves the store as a crash at that moment would.
type dying struct {
	*table.Memory
	after bool
}

type dyingDraft struct {
	table.Draft
	after bool
}

func (d dying) Draft(ctx context.Context, columns []string) (table.Draft, error) {
	draft, err := d.Memory.Draft(ctx, columns)
	return dyingDraft{draft, d.after}, err
}

var errDied = errors.New("died")

func (d dyingDraft) Commit() error {
	if d.after {
		return errors.Join(d.Draft.Commit(), errDied)
	}
	return errDied
}

func TestACrashAroundTheOutputsReplacementMakesUpNoEdit(t *testing.T) {
	for _, after := range []bool{false, true} {
		for _, editLater := range []bool{false, true} {
			l := newLibrary(t, 4, echo)
			l.run()
			if !editLater {
				l.out.Rows[0][2], l.out.Rows[1][2], l.out.Rows[2][2] = table.Text("mine"), table.Text("mine"), table.Text("mine")
			}
			l.Steps[0].Prompt, l.Output = "New: ${text}", dying{l.out, after}
			if _, err := l.runner.Run(t.Context(), l.Pipeline, pipeline.Pass{}); !errors.Is(err, errDied) {
				t.Fatalf("error = %v", err)
			}
			l.out.Rows[0][2], l.out.Rows[1][2], l.out.Rows[2][2] = table.Text("mine"), table.Text("mine"), table.Text("mine")
			l.Output = l.out
			l.run()
			equal(t, fmt.Sprint("answers ", after, editLater), l.answers(), []string{"mine", "mine", "mine", "New: " + ticket(3)})
		}
	}
}

func TestAServerThatGoesAwayInTheNightIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		l := newLibrary(t, 3, func(ctx context.Context, req llm.Request) llmtest.Step {
			if req.Messages[0].Text() != ticket(0) && time.Since(start) < time.Minute {
				return llmtest.Fail(&llm.Error{Kind: llm.Unreachable, Unbilled: true})
			}
			return echo(ctx, req)
		})
		l.Concurrency = 1
		equal(t, "ok rows", l.run().Rows.OK, 3)
	})
}

// stalling is a batch API that never finishes a batch by itself.
type stalling struct {
	// drops is how many submissions break off before they arrive.
	drops, submitted atomic.Int64
	cancelled        atomic.Bool
	deaf             bool
}

func (s *stalling) Submit(context.Context, string, []llm.Request) (string, error) {
	if s.drops.Add(-1) >= 0 {
		return "", &llm.Error{Kind: llm.Truncated}
	}
	return fmt.Sprint("batch ", s.submitted.Add(1)), nil
}

func (s *stalling) Find(context.Context, string, int, time.Time) (string, error) { return "", nil }
func (s *stalling) Ended(context.Context, string) (bool, error)                  { return s.cancelled.Load(), nil }

func (s *stalling) Cancel(context.Context, string) error {
	s.cancelled.Store(!s.deaf)
	return nil
}

func (s *stalling) Results(context.Context, string) iter.Seq2[llm.BatchResult, error] {
	return func(yield func(llm.BatchResult, error) bool) {
		_ = yield(llm.BatchResult{Response: &llm.Response{Message: llm.AssistantText("from the batch"), Finish: llm.FinishStop, Usage: &usage}}, nil) &&
			yield(llm.BatchResult{Index: llm.TheRest, Err: &llm.Error{Kind: llm.Cancelled, Unbilled: true}}, nil)
	}
}

func TestUnfinishedRowsMoveToLiveCallsInTime(t *testing.T) {
	for name, deaf := range map[string]bool{"the batch is cancelled": false, "the cancel is ignored": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const rows, deadline = 20, 5 * time.Minute
				l, start := newLibrary(t, rows, func(ctx context.Context, req llm.Request) llmtest.Step {
					time.Sleep(10 * time.Second)
					return echo(ctx, req)
				}), time.Now()
				provider := &stalling{deaf: deaf}
				provider.drops.Store(1)
				l.backend.Batcher, l.Batch, l.Deadline.After, l.Concurrency = provider, true, deadline, 4

				report := l.run()
				if took := time.Since(start); took > deadline || took < deadline/2 {
					t.Errorf("the run took %s, with a deadline of %s", took, deadline)
				}
				live := map[bool]int{false: rows - 1, true: rows}[deaf]
				equal(t, "ok rows, batches and live calls", []int{report.Rows.OK, int(provider.submitted.Load()), len(l.model.Requests())}, []int{rows, 1, live})
				equal(t, "whether money stays held", report.Run.Totals.Held > 0, deaf)
			})
		})
	}
}

func TestAToolThatNeedsApprovalStopsTheRunUnrun(t *testing.T) {
	l := newLibrary(t, 1, func(context.Context, llm.Request) llmtest.Step { return llmtest.Call("send", "{}").Usage(usage) })
	send := agent.NewTool("send", "Send it.", func(context.Context, struct{}) (string, error) {
		t.Error("the tool ran")
		return "", nil
	})
	l.Steps[0].Tools = &pipeline.Tools{Plugins: []agent.Plugin{agent.NewPlugin("mail", "Mail.", send.NeedsApproval())}}
	report, err := l.runner.Run(t.Context(), l.Pipeline, pipeline.Pass{})
	if err == nil || report.Rows.Pending != 1 {
		t.Errorf("error = %v, with rows %+v", err, report.Rows)
	}
}

func TestAStoredCancelStopsTheRunAndKeepsItsAnswers(t *testing.T) {
	hanging := make(chan struct{})
	l := newLibrary(t, 2, func(ctx context.Context, req llm.Request) llmtest.Step {
		if req.Messages[0].Text() == ticket(0) {
			return echo(ctx, req)
		}
		close(hanging)
		return llmtest.Hang()
	})
	cancelled := make(chan error)
	report, err := l.runner.Run(t.Context(), l.Pipeline, pipeline.Pass{Concurrency: 1, Started: func(s pipeline.Start) {
		go func(id string) {
			<-hanging
			_, err := l.runner.Engine.Cancel(t.Context(), id, "enough")
			cancelled <- err
		}(s.Run.ID)
	}})
	must(t, errors.Join(err, <-cancelled))
	equal(t, "stopped", report.Stopped, true)
	equal(t, "answers", l.answers(), []string{ticket(0), ""})
}
