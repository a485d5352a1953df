package pipeline

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

const (
	bulletinEvery = 500 * time.Millisecond
	// maxFailedRows is how many failed rows a bulletin names.
	maxFailedRows = 100
)

// Bulletin is how far a run has come, for those who have its store but not its
// input. Its size does not grow with the rows. Its JSON form is a stored format.
type Bulletin struct {
	Total int `json:"total"`
	// Done includes Failed, and the rows that needed no work.
	Done   int `json:"done"`
	Failed int `json:"failed"`
	// FailedRows are up to 100 of them, by line.
	FailedRows []FailedRow `json:"failed_rows,omitempty"`
}

// FailedRow is a row of the input that failed.
type FailedRow struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// ReadBulletin returns a run's latest bulletin, which is zero before its first.
func ReadBulletin(ctx context.Context, s store.Reader, run string) (b Bulletin, err error) {
	_, err = loadJSON(ctx, s, bulletinKey(run), &b)
	return b, err
}

func bulletinKey(run string) string { return "bulletin/" + run }

// failedRows gathers the first rows that fail. It is safe for concurrent use.
type failedRows struct {
	mu   sync.Mutex
	rows []FailedRow
}

func (f *failedRows) add(line int, reason string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.rows) < maxFailedRows {
		f.rows = append(f.rows, FailedRow{line, canon.Cut(reason, 300)})
	}
}

func (f *failedRows) byLine() []FailedRow {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(slices.Values(f.rows), func(a, b FailedRow) int { return cmp.Compare(a.Line, b.Line) })
}

func (s *session) post(b Bulletin) error {
	return s.unit.Commit(func(f *durable.Facts) { keep(f, bulletinKey(s.unit.RunID()), b) })
}

// postProgress keeps the bulletin up to date until stop is called.
func (s *session) postProgress() (stop func()) {
	var posting sync.WaitGroup
	done := make(chan struct{})
	posting.Go(func() {
		tick := time.NewTicker(bulletinEvery)
		defer tick.Stop()
		for last := (Progress{}); ; {
			if p := s.meter.read(); p.Total != last.Total || p.Done != last.Done {
				// If the store fails, the work's own next commit says so.
				last, _ = p, s.post(Bulletin{p.Total, p.Done, p.Failed, s.failed.byLine()})
			}
			select {
			case <-done:
				return
			case <-tick.C:
			}
		}
	})
	return func() {
		close(done)
		posting.Wait()
	}
}

// bulletin is that of the whole input, once a pass is over.
func (t *tally) bulletin() Bulletin {
	return Bulletin{t.Rows.Total, t.Rows.OK + t.Rows.Failed, t.Rows.Failed, t.blamed.byLine()}
}
