package server

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/adapters/tablefile"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/worker"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

// watchedStore counts the values that are looked up, and calls written after it has stored any.
type watchedStore struct {
	*sqlite.Store
	lookUps atomic.Int64
	written func()
}

func (s *watchedStore) Values(ctx context.Context, keys ...string) ([][]byte, error) {
	s.lookUps.Add(int64(len(keys)))
	return s.Store.Values(ctx, keys...)
}

func (s *watchedStore) Append(ctx context.Context, batch []store.Write) error {
	if len(batch[0].Values) > 0 {
		defer s.written()
	}
	return s.Store.Append(ctx, batch)
}

func TestASubmissionOnlyCopiesRowsAndIsWholeOrNone(t *testing.T) {
	t.Parallel()
	const rows = 5000
	files := clitest.New(t)
	db, err := sqlite.Open(t.Context(), filepath.Join(files.Dir, "store.db"))
	ok(t, err)
	defer db.Close()
	files.Write("in.csv", numberedRows(rows))
	p := &pipeline.Pipeline{
		Name: "p", Input: tablefile.File{Path: files.Path("in.csv")}, Output: tablefile.File{Path: files.Path("out.csv")},
		Models: []string{"ollama/never-called"}, Steps: []pipeline.Step{{ID: "s", Prompt: "${text}"}},
	}
	leaving, leave := context.WithCancel(t.Context())
	defer leave()
	s := &watchedStore{Store: db, written: leave}
	runner := &pipeline.Runner{Engine: durable.New(s, redact.New()), Registry: &route.Registry{}}
	desk := &worker.Desk{Engine: runner.Engine, Registry: runner.Registry, Sender: db}

	first, err := runner.Create(leaving, p, pipeline.Pass{})
	if refusal := desk.Submit(t.Context(), first, nil); err == nil || !errors.Is(refusal, pipeline.ErrNotSubmitted) {
		t.Fatalf("with some of the rows copied, Create() = %v and Submit() = %v", err, refusal)
	}
	run, err := runner.Create(t.Context(), p, pipeline.Pass{})
	ok(t, errors.Join(err, desk.Submit(t.Context(), run, nil)))
	progress, err := pipeline.ReadBulletin(t.Context(), db, run)
	if ok(t, err); run != first || progress.Total != rows || s.lookUps.Load() >= rows {
		t.Errorf("run %s, after %s, has %d rows and took %d lookups", run, first, progress.Total, s.lookUps.Load())
	}
}
