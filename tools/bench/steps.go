package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// stepFunc is [durable.Step] or [durable.Once].
type stepFunc func(context.Context, *durable.Unit, string, func(context.Context, *durable.Facts) (string, error)) (string, error)

// benchSteps counts durable steps with 1 KB results at full fsync. A DBOS step
// records only its result, as Step does. Once also records its intent first.
func benchSteps(ctx context.Context, r *rig) error {
	return compareSteps(ctx, r, "SQLite", 5, func() (string, error) {
		dir, err := os.MkdirTemp(r.dir, "")
		return filepath.Join(dir, "store.db"), err
	}, func(path string) (closingStore, error) { return sqlite.Open(ctx, path) })
}

type closingStore interface {
	store.Store
	io.Closer
}

// compareSteps takes the median of so many rounds. Fresh returns the path or URL of an empty database.
func compareSteps(ctx context.Context, r *rig, database string, rounds int, fresh func() (string, error), open func(string) (closingStore, error)) error {
	for _, load := range []struct {
		runs, steps int
		target      float64
	}{{1, 2000, 1}, {64, 100, 10}} {
		rate := func(seconds func(path string) (float64, error)) func() (float64, error) {
			return func() (float64, error) {
				path, err := fresh()
				if err != nil {
					return 0, err
				}
				took, err := seconds(path)
				return float64(load.runs*load.steps) / took, err
			}
		}
		ours := func(step stepFunc) func() (float64, error) {
			return rate(func(path string) (float64, error) {
				db, err := open(path)
				if err != nil {
					return 0, err
				}
				defer db.Close()
				return ourSteps(ctx, db, load.runs, load.steps, step)
			})
		}
		m, err := medians(rounds, ours(durable.Step[string]), ours(durable.Once[string]), rate(func(path string) (float64, error) {
			e, err := execute(r.command(ctx, r.peer("dbos"), path, strconv.Itoa(load.runs), strconv.Itoa(load.steps)))
			if err != nil {
				return 0, err
			}
			return strconv.ParseFloat(strings.TrimSpace(e.stdout), 64)
		}))
		if err != nil {
			return err
		}
		dbos := "DBOS Go 1.9.0, " + database
		measure := fmt.Sprintf("Durable steps a second, %d at once", load.runs)
		row{measure: measure, ours: m[0], against: dbos, theirs: m[2], target: load.target}.print()
		row{measure: "The same, each with its intent recorded first", ours: m[1], against: dbos, theirs: m[2]}.print()
	}
	return nil
}

// ourSteps returns the seconds from creating the runs until all are complete.
func ourSteps(ctx context.Context, db store.Store, runs, steps int, step stepFunc) (float64, error) {
	engine, result := durable.New(db, redact.New()), strings.Repeat("x", 1024)
	worker := func(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
		for i := range steps {
			if _, err := step(ctx, u, strconv.Itoa(i), func(context.Context, *durable.Facts) (string, error) { return result, nil }); err != nil {
				return durable.Verdict{}, err
			}
		}
		return durable.Verdict{State: "done"}, nil
	}

	start, errs := time.Now(), make([]error, runs)
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() {
			run, err := engine.Create(ctx, durable.Spec{Kind: "bench", Cap: money.Unlimited, Units: []string{"unit"}})
			if errs[i] = err; err != nil {
				return
			}
			if errs[i] = errors.Join(run.Work(ctx, durable.Pass{}, worker), run.Close()); errs[i] == nil && run.Status != store.Completed {
				errs[i] = fmt.Errorf("a run ended as %s", run.Status)
			}
		})
	}
	all.Wait()
	return time.Since(start).Seconds(), errors.Join(errs...)
}
