package sqlite_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Open makes the file on first use. Pass the store to durable.New, as
// apps/examples/steps does, or read its runs as here.
func ExampleOpen() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	db, err := sqlite.Open(ctx, filepath.Join(dir, "store.db"))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer db.Close()
	runs, err := db.Runs(ctx)
	fmt.Println(len(runs), err)
	_, err = db.Run(ctx, "nightly")
	fmt.Println(errors.Is(err, store.ErrNoRun))
	// Output:
	// 0 <nil>
	// true
}
