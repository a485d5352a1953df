package agent

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/agent/builtin"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

// watchedStore counts the times that a journal is read.
type watchedStore struct {
	store.Store
	reads atomic.Int32
}

func (s *watchedStore) Records(ctx context.Context, run, unit string) ([]store.Record, error) {
	s.reads.Add(1)
	return s.Store.Records(ctx, run, unit)
}

func TestASessionRereadsItsJournalOnlyAfterAnothersTurn(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	model := llmtest.New(llmtest.Func(func(_ context.Context, req llm.Request) llmtest.Step {
		if req.Messages[len(req.Messages)-1].Role == llm.RoleUser {
			return llmtest.Call("todo_add", `{"text":"x"}`)
		}
		got := results(req.Messages)
		return llmtest.Text(fmt.Sprint(len(got), " ", got[len(got)-1]))
	}).Forever())
	session := func(db store.Store) *agent.Session {
		return must(agent.New(agent.Config{Model: model, Store: db, Plugins: builtin.All()}))(t).Session("s")
	}
	db := &watchedStore{Store: open(t, dir)}
	mine, other := session(db), session(open(t, dir))
	for i, s := range []*agent.Session{mine, mine, mine, other, mine, mine} {
		equal(t, "answer", must(s.Query(ctx, "add"))(t).Text, fmt.Sprintf(`%d {"id":%[1]d,"text":"x","done":false}`, i+1))
	}
	equal(t, "reads of the journal", db.reads.Load(), 1)

	past := must(durable.ReadPast(ctx, db, "s", "chat"))(t)
	attempts := past.AllAttempts()
	equal(t, "attempts", len(attempts), 12)
	for i, a := range attempts {
		equal(t, "an attempt's number", a.No, i+1)
	}
}

func TestAnApprovalDuringARunsFirstPassRepeatsNothing(t *testing.T) {
	ctx, db := t.Context(), open(t, t.TempDir())
	var looked, paid atomic.Int32
	a, engine := must(agent.New(payer(func(string) { paid.Add(1) }, &looked)))(t), durable.New(db, redact.New())
	run := must(engine.Create(ctx, durable.Spec{ID: "r", Kind: "job", Cap: money.Unlimited, Units: []string{"pays", "lingers"}}))(t)
	defer run.Close()
	over, ended := make(chan struct{}), make(chan error)
	go func() {
		ended <- run.Work(ctx, durable.Pass{Parallel: 2}, func(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
			if u.ID == "lingers" {
				<-over
				return durable.Verdict{State: "done"}, nil
			}
			res, err := a.SessionIn(u, "a").Query(ctx, "Pay both.")
			if res.Stop != agent.Waiting {
				close(over)
			}
			return durable.Verdict{State: "done"}, err
		})
	}()
	clitest.Eventually(t, "the unit waits", func() bool { return run.Unit("pays").State == durable.Waiting })
	for _, q := range must(engine.Unanswered(ctx, "r"))(t) {
		_, _, err := engine.Decide(ctx, "r", q.ID, durable.Decision{Decision: interrupt.Decision{Action: interrupt.Answer}})
		ok(t, err)
	}
	ok(t, <-ended)
	equal(t, "payments", paid.Load(), 2)
	equal(t, "lookups", looked.Load(), 1)
}
