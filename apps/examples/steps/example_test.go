// Package steps shows a kind of run of your own, on the durable engine.
package steps_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// A resume runs the same code from the start, and the journal serves each step that had finished.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	db, err := sqlite.Open(ctx, filepath.Join(dir, "store.db"))
	check(err)
	defer db.Close()
	engine := durable.New(db, redact.New())

	outage := errors.New("the mail server is down")
	invoice := func(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
		number, err := durable.Once(ctx, u, "number", func(context.Context, *durable.Facts) (int, error) {
			fmt.Println("taking a number")
			return 42, nil
		})
		if err == nil {
			_, err = durable.Step(ctx, u, "send", func(context.Context, *durable.Facts) (bool, error) {
				fmt.Println("sending invoice", number)
				return true, outage
			})
		}
		return durable.Verdict{State: "sent"}, err
	}

	run, err := engine.Create(ctx, durable.Spec{ID: "june", Kind: "billing", Cap: money.Unlimited, Units: []string{"acme"}})
	check(err)
	fmt.Println(errors.Is(run.Work(ctx, durable.Pass{}, invoice), outage))
	check(run.Close())

	outage = nil
	run, err = engine.Resume(ctx, "june")
	check(err)
	defer run.Close()
	check(run.Work(ctx, durable.Pass{}, invoice))
	fmt.Println(run.Status)
	// Output:
	// taking a number
	// sending invoice 42
	// true
	// sending invoice 42
	// completed
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
