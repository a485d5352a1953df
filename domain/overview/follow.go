package overview

import (
	"context"
	"iter"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

const (
	followPoll = 250 * time.Millisecond
	followPage = 500
)

// Batch is some of a run's events, as canonical JSON. From is the first one's seq.
type Batch struct {
	From   int64
	Events [][]byte
}

// Follow yields a run's events from seq from on, as they are stored, until the run
// has completed or ctx ends. While nothing happens it yields empty batches.
func (v *Viewer) Follow(ctx context.Context, id string, from int64) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		// Once the run is seen to have completed, one more read has its last events.
		for completed := false; ; {
			events, err := v.Store.Events(ctx, id, from, followPage)
			if !yield(Batch{from, events}, err) || err != nil {
				return
			}
			if from += int64(len(events)); len(events) == followPage {
				continue
			}
			if completed {
				return
			}
			run, err := v.stored(ctx, id)
			if err != nil {
				yield(Batch{}, err)
				return
			}
			if completed = run.Status == store.Completed; !completed {
				select {
				case <-ctx.Done():
					return
				case <-time.After(followPoll):
				}
			}
		}
	}
}
