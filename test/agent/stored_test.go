package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/agent/builtin"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// payer asks for two payments and a lookup at once, and then repeats their results.
func payer(pay func(to string), looked *atomic.Int32) agent.Config {
	return agent.Config{
		Model: llmtest.New(llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
			if got := results(req.Messages); len(got) > 0 {
				return llmtest.Text(strings.Join(got, "|"))
			}
			return llmtest.Calls(llmtest.Use("pay", `{ "To": "<ann>" }`), llmtest.Use("pay", `{"To":"bob"}`), llmtest.Use("look", ""))
		}).Forever()),
		Price: &budget.Price{},
		Tools: []agent.Tool{
			agent.NewTool("pay", "", func(_ context.Context, in struct{ To string }) (string, error) {
				pay(in.To)
				return "paid " + in.To, nil
			}).NeedsApproval(),
			tool("look", func(context.Context) (string, error) { return fmt.Sprint("look ", looked.Add(1)), nil }),
		},
	}
}

func TestFieldFault36AnApprovalIsSpentOnce(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	var looked atomic.Int32
	var paid []string
	var restarted func(id string) *agent.Session
	cfg := payer(func(to string) {
		paid = append(paid, to)
		_, err := restarted("s").Resume(ctx)
		equal(t, "a second resumer is refused", errors.Is(err, agent.ErrBusy), true)
	}, &looked)
	restarted = func(id string) *agent.Session {
		cfg := cfg
		cfg.Store = open(t, dir)
		return must(agent.New(cfg))(t).Session(id)
	}
	waits := func(res *agent.Result, err error) []agent.Approval {
		t.Helper()
		if res.Stop != agent.Waiting || !errors.Is(err, agent.ErrWaiting) {
			t.Fatalf("stopped as %s: %v", res.Stop, err)
		}
		return res.Approvals
	}

	asked := waits(restarted("s").Query(ctx, "Pay both."))
	equal(t, "a process holds the session", must(open(t, dir).Run(ctx, "s"))(t).Owned, false)
	equal(t, "approvals after a restart", fmt.Sprint(must(restarted("s").Approvals(ctx))(t)), fmt.Sprint(asked))
	equal(t, "arguments", string(asked[0].Arguments), `{"To":"<ann>"}`)

	other := waits(restarted("other").Query(ctx, "Pay both."))
	equal(t, "another session's approval is unknown", errors.Is(restarted("s").Approve(ctx, other[0].ID), durable.ErrNoInterrupt), true)

	ok(t, restarted("s").Approve(ctx, asked[0].ID))
	for range 2 {
		equal(t, "still waiting", fmt.Sprint(waits(restarted("s").Resume(ctx))), fmt.Sprint(asked[1:]))
		ok(t, restarted("s").Approve(ctx, asked[0].ID))
	}
	ok(t, restarted("s").Reject(ctx, asked[1].ID, "Not Bob."))
	equal(t, "a change of mind", errors.Is(restarted("s").Approve(ctx, asked[1].ID), interrupt.ErrConflict), true)
	equal(t, "answer", must(restarted("s").Resume(ctx))(t).Text, "paid <ann>|A person declined this call, so it was not run. Not Bob.|look 1")
	equal(t, "payments", fmt.Sprint(paid), "[<ann>]")
	equal(t, "lookups in the two sessions", looked.Load(), 2)
}

func TestApprovalsInsideAUnit(t *testing.T) {
	ctx, db := t.Context(), open(t, t.TempDir())
	var looked, paid atomic.Int32
	a, engine := must(agent.New(payer(func(string) { paid.Add(1) }, &looked)))(t), durable.New(db, redact.New())
	var res *agent.Result
	work := func(ctx context.Context, u *durable.Unit) (err error) {
		res, err = a.SessionIn(u, "a").Query(ctx, "Pay both.")
		return err
	}
	ok(t, inUnit(ctx, engine, work))
	equal(t, "the unit", must(db.Units(ctx, "r"))(t)[0].State, durable.Waiting)
	for _, q := range must(engine.Unanswered(ctx, "r"))(t) {
		contains(t, string(q.Request.Payload), `"tool":"pay"`, "arguments_sha256")
		answer := durable.Decision{Decision: interrupt.Decision{Action: interrupt.Answer, Input: []byte(`{"approved":false}`)}}
		_, _, err := engine.Decide(ctx, "r", q.ID, answer)
		equal(t, "an answer that may mean no is refused", errors.Is(err, interrupt.ErrInput), true)
		answer.Input = nil
		_, _, err = engine.Decide(ctx, "r", q.ID, answer)
		ok(t, err)
	}
	ok(t, inUnit(ctx, engine, work))
	equal(t, "answer", res.Text, "paid <ann>|paid bob|look 1")
	equal(t, "payments", paid.Load(), 2)

	_, err := must(agent.New(agent.Config{Model: llmtest.New(), Store: db}))(t).Session("r").Query(ctx, "hi")
	contains(t, err, "r is a run of kind job, not a session")
}

func TestAStoredSessionOutlastsItsConfig(t *testing.T) {
	ctx, db := t.Context(), open(t, t.TempDir())
	add := llmtest.Call("todo_add", `{"text":"x"}`)
	usage := llm.Usage{Input: 1, Output: 10}
	cfg := agent.Config{
		Model: llmtest.New(add.Usage(usage), add.Usage(usage), llmtest.Text("added").Usage(usage)), Store: db, Plugins: builtin.All(),
		Price: &budget.Price{Output: 1e6 * money.Cent}, Request: llm.Request{MaxTokens: 10}, Budget: 35 * money.Cent,
	}
	must(must(agent.New(cfg))(t).Session("s").Query(ctx, "one"))(t)

	model := llmtest.New(llmtest.Text("ok"))
	cfg.Model, cfg.Plugins, cfg.MaxDepth = model, nil, 1
	res, _ := must(agent.New(cfg))(t).Session("s").Query(ctx, "two")
	equal(t, "the cap counts earlier turns", res.Stop, agent.OutOfFunds)
	cfg.Budget = money.Dollar
	must(must(agent.New(cfg))(t).Session("s").Resume(ctx))(t)
	sent := model.Requests()[0].Messages
	equal(t, "messages", len(sent), 7)
	contains(t, results(sent), `"id":1`, `"id":2`)
}

// The text here cannot be compressed much, so it is the records around it that must shrink.
func TestALongSessionTakesLittleMoreThanItsText(t *testing.T) {
	const turns, size = 200, 1040
	ctx, dir := t.Context(), t.TempDir()
	disk := func() int64 { return must(os.Stat(filepath.Join(dir, "store.db")))(t).Size() }
	ok(t, open(t, dir).Close())
	empty, db := disk(), open(t, dir)
	var pages []string
	a := must(agent.New(agent.Config{
		Model: llmtest.New(llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
			if len(req.Messages) > 2*turns {
				return llmtest.Text("done")
			}
			return llmtest.Call("read", "")
		}).Usage(llm.Usage{Input: 1000, Output: 10}).Forever()),
		Price: &budget.Price{Input: money.Cent}, Store: db, MaxDepth: turns,
		Tools: []agent.Tool{tool("read", func(context.Context) (page string, _ error) {
			for len(page) < size {
				page += rand.Text()
			}
			pages = append(pages, page)
			return page, nil
		})},
	}))(t)
	must(a.Session("s").Query(ctx, "go"))(t)
	equal(t, "the text reads back", strings.Join(results(must(a.Session("s").Transcript(ctx))(t)), "") == strings.Join(pages, ""), true)
	equal(t, "events", len(must(db.Events(ctx, "s", 0, 1000))(t)), 1+3*(turns+1))
	ok(t, db.Close())
	if added := disk() - empty; added < turns*size/2 || added > turns*size*3/2 {
		t.Errorf("%d bytes of text take %d on disk", turns*size, added)
	}
}

func TestAThousandStoredSessionsAtOnce(t *testing.T) {
	const sessions = 1000
	var together, all sync.WaitGroup
	together.Add(sessions)
	a := must(agent.New(agent.Config{
		Store: open(t, t.TempDir()), Plugins: builtin.All(),
		Model: llmtest.New(llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
			if got := results(req.Messages); len(got) > 0 {
				return llmtest.Text(got[0])
			}
			together.Done()
			together.Wait()
			return llmtest.Call("todo_add", fmt.Sprintf(`{"text":%q}`, req.Messages[0].Text()))
		}).Forever()),
	}))(t)
	for i := range sessions {
		all.Go(func() {
			id := fmt.Sprint("s", i)
			res, err := a.Session(id).Query(t.Context(), id)
			if equal(t, "error", err, nil); res.Model == "" {
				together.Done() // So that the others do not wait for ever.
			}
			equal(t, "answer", res.Text, fmt.Sprintf(`{"id":1,"text":%q,"done":false}`, id))
		})
	}
	all.Wait()
}
