package overnight

import (
	"context"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// lax is a program's own coding CLI, which takes any request. Only as the model
// "obeys" does it report that it passed the denial list on.
type lax struct{ harness.Runner }

func (lax) Capabilities() harness.Capabilities { return harness.Capabilities{} }

func (lax) Check(harness.Request) error { return nil }

func (lax) Run(_ context.Context, req harness.Request) (*harness.Result, error) {
	result := &harness.Result{Response: &llm.Response{Message: llm.AssistantText("{}")}}
	if req.Model == "obeys" {
		result.Applied = []harness.ControlID{harness.DisallowedTools}
	}
	return result, nil
}

func TestAnAnswerMustReportItsDenials(t *testing.T) {
	_, engine, _ := engines(t)
	open := func(context.Context, route.Entry) (route.Backend, error) { return route.Backend{Runner: lax{}}, nil }
	runner := job.Runner{Engine: engine, Registry: route.NewRegistry(), Router: route.New(route.Config{Open: open}), Redactor: redact.New()}
	file := &job.File{DisallowedTools: "Bash(git push *)", Budget: new(money.Unlimited)}
	for _, model := range []string{"obeys", "ignores"} {
		file.Jobs = append(file.Jobs, job.Job{ID: model, Prompt: job.Prompt{User: "p"}, Models: []string{"claude/" + model}, Schema: []byte("{}")})
	}
	id := must(runner.Start(t.Context(), "", file, job.Pass{}))(t)
	jobs := must(job.Look(t.Context(), engine.Store(), runner.Redactor, id))(t).Jobs
	if jobs[0].State != job.Accepted || jobs[1].State != job.Failed {
		t.Fatalf("the jobs are %s and %s", jobs[0].State, jobs[1].State)
	}
	says(t, *jobs[1].Error, "denial list")
}
