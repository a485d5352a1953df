package agent

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/prune"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
)

func TestADeletedSessionDoesNotLiveOnInMemory(t *testing.T) {
	ctx, db, model := t.Context(), open(t, t.TempDir()), llmtest.New(llmtest.Text("ok").Forever())
	a := must(agent.New(agent.Config{Model: model, Store: db}))(t)
	old := a.Session("s")
	must(old.Query(ctx, "forget this"))(t)
	report := must((&prune.Pruner{Engine: durable.New(db, redact.New())}).Named(ctx, "s"))(t)
	equal(t, "deleted", len(report.Deleted), 1)

	must(a.Session("s").Query(ctx, "a new start"))(t)
	must(old.Query(ctx, "go on"))(t)
	equal(t, "the first message", model.Requests()[2].Messages[0].Text(), "a new start")
}
