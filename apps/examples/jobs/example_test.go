package jobs_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
)

// An answer that fails its schema is asked for again, and a resume repeats no call.
// Here the model is scripted; kit.NewJobRunner makes a runner on the user's own,
// which can also run checks and make worktrees.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	db, err := sqlite.Open(ctx, filepath.Join(dir, "store.db"))
	check(err)
	defer db.Close()

	model := llmtest.New(llmtest.Text(`{"subject":"preemption"}`), llmtest.Text(`{"topic":"preemption"}`))
	redactor := redact.New()
	runner := &job.Runner{
		Engine: durable.New(db, redactor), Registry: route.NewRegistry(), Redactor: redactor,
		Router: route.New(route.Config{
			Open: func(context.Context, route.Entry) (route.Backend, error) { return route.Backend{Model: model}, nil },
		}),
	}

	id, err := runner.Start(ctx, "talk", &job.File{Jobs: []job.Job{{
		ID: "pick", Prompt: job.Prompt{User: "Name one topic for a talk on Go's scheduler."},
		Models: []string{"ollama/llama3.2"}, Schema: []byte(`{"type":"object","required":["topic"]}`), MaxAttempts: 2,
	}}}, job.Pass{})
	check(err)
	check(runner.Resume(ctx, id, job.Pass{}))

	snapshot, err := job.Look(ctx, db, redactor, id)
	check(err)
	pick := snapshot.Jobs[0]
	fmt.Printf("%s after %d calls: %s\n", pick.State, len(model.Requests()), *pick.Answer)
	// Output: accepted after 2 calls: {"topic":"preemption"}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
