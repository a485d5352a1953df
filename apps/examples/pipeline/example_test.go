package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// A program brings its own source, validator and sink. Here the model is scripted;
// kit.NewPipelineRunner makes a runner on the user's own.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	db, err := sqlite.Open(ctx, filepath.Join(dir, "store.db"))
	check(err)
	defer db.Close()

	model := llmtest.New(llmtest.Text("Bonjour !"), llmtest.Text("Bonjour, {name} !"))
	runner := &pipeline.Runner{
		Engine:   durable.New(db, redact.New()),
		Registry: route.NewRegistry(),
		Router: route.New(route.Config{
			Open: func(context.Context, route.Entry) (route.Backend, error) { return route.Backend{Model: model}, nil },
		}),
	}

	keepsName := func(_ context.Context, c pipeline.Candidate) (string, error) {
		if strings.Contains(c.Text("english"), "{name}") && !strings.Contains(c.Answer, "{name}") {
			return "it lacks {name}", nil
		}
		return "", nil
	}
	output := &table.Memory{}
	translate := &pipeline.Pipeline{
		Name: "translate", Key: "id", Output: output, Models: []string{"ollama/llama3.2"},
		Input: table.Of([]string{"id", "english"}, []string{"greeting", "Hello, {name}!"}),
		Steps: []pipeline.Step{{
			ID: "french", Prompt: "Put this into French: ${english}",
			Validators: []pipeline.Validator{{Func: keepsName, Version: "1"}},
		}},
	}
	for range 2 {
		report, err := runner.Run(ctx, translate, pipeline.Pass{})
		check(err)
		fmt.Printf("%d ok after %d calls: %s\n", report.Rows.OK, len(model.Requests()), output.Rows[0][2].Text)
	}
	// Output:
	// 1 ok after 2 calls: Bonjour, {name} !
	// 1 ok after 2 calls: Bonjour, {name} !
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
