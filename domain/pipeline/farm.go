package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// The worker that leads a submitted run farms its rows out in chunks. A chunk has
// one pass. Whatever the chunks leave, for want of funds or any other reason, the
// leader then works on as one machine would. So a run waits, fails and ends by the
// same rules however many workers it had.

// ChunkKind is the kind of a chunk's run.
const ChunkKind = "pipeline-chunk"

const (
	// A chunk holds several rounds of calls, and enough rows for a streak of failures
	// to show. A large input has larger chunks, so that there are about maxChunks.
	minChunkRows = maxStreak + 28
	chunkRounds  = 4
	maxChunks    = 2000
	// The queue starts short, in case the pipeline is broken, and grows as chunks succeed.
	minQueued, maxQueued = 8, 64
	farmPoll             = 50 * time.Millisecond
)

// chunk is the definition of a share. Its JSON form is a stored format.
type chunk struct {
	brief
	// Fingerprint stands for what the models are. A worker that disagrees would
	// store answers which no one looks up.
	Fingerprint string      `json:"fingerprint"`
	Columns     []string    `json:"columns"`
	Rows        []table.Row `json:"rows"`
}

func (s *session) fingerprint() string {
	var parts []string
	for _, st := range s.steps {
		parts = append(append(parts, st.asks, st.judges), slices.Sorted(maps.Values(st.endpoints))...)
	}
	return fmt.Sprintf("%x", digest(parts...))
}

type farm struct {
	*session
	// out holds how many rows each chunk has that is not back.
	out map[string]int
	// As of the last look, due chunks were not back, and queued ones had no worker.
	due, queued int
	succeeded   int
	// trouble means that a chunk stopped. No more are sent after that.
	trouble bool
}

// errTrouble ends the sending of chunks.
var errTrouble = errors.New("a chunk stopped")

// haltKey holds why a chunk stopped, while the chunks behind it would only pay to
// stop for the same reason.
func haltKey(run string) string { return "pipeline/" + run + "/halt" }

// sweepChunk is the work of one chunk.
func (s *session) sweepChunk(ctx context.Context) error {
	if halt, err := fetchOne[string](ctx, s, haltKey(s.runID)); err != nil || halt != "" {
		return cmp.Or(err, errors.New("it is left to the run's leader, since an earlier chunk stopped"))
	}
	err := s.sweep(ctx, s.askLive)
	// An overrun by its last calls has no later call to refuse.
	if err = cmp.Or(s.unit.Budget().Overrun(), err); err == nil || ctx.Err() != nil || errors.Is(err, errStopped) || errors.Is(err, budget.ErrExhausted) {
		return err
	}
	// Only an overrun's text is known to hold no secret.
	halt := cmp.Or(s.unit.Budget().Overrun(), errTrouble).Error()
	return cmp.Or(s.unit.Commit(func(f *durable.Facts) { keep(f, haltKey(s.runID), halt) }), err)
}

// farmOut returns once other workers have done what they can, and what that cost
// counts in this process. A run that sends no chunks only waits for earlier ones.
func (s *session) farmOut(ctx context.Context) error {
	if !s.Engine.CanShare() {
		return nil
	}
	f := &farm{session: s, out: map[string]int{}}
	if err := f.look(ctx); err != nil {
		return err
	}
	if f.due > 0 {
		s.say("Waiting for workers to finish %d chunks of this run. If none is up, start llm-kit-server.", f.due)
	}
	// An earlier leader's chunks come first, or their rows would be paid for twice.
	if err := f.gather(ctx); err != nil {
		return err
	}
	// So would the rows in a batch.
	open, err := s.openBatches(ctx)
	if err != nil {
		return err
	}
	if s.brief != nil && !s.Batch && len(open) == 0 {
		if err := f.send(ctx); err != nil && !errors.Is(err, errTrouble) {
			return err
		}
		if err := f.gather(ctx); err != nil {
			return err
		}
	}
	return s.unit.Recount(ctx)
}

// gather waits until every chunk is back, and lifts any halt. An overrun in one is the run's.
func (f *farm) gather(ctx context.Context) error {
	if err := f.await(ctx, func() bool { return f.due == 0 }); err != nil {
		return err
	}
	halt, err := fetchOne[string](ctx, f.session, haltKey(f.runID))
	if err != nil || halt == "" {
		return err
	}
	if err := f.unit.Commit(func(facts *durable.Facts) { facts.Keep(haltKey(f.runID), nil) }); err != nil {
		return err
	}
	if detail, overrun := strings.CutPrefix(halt, budget.ErrOverrun.Error()); overrun {
		return fmt.Errorf("%w%s", budget.ErrOverrun, detail)
	}
	return nil
}

func (f *farm) send(ctx context.Context) error {
	var rows pile
	size, asked := max(minChunkRows, chunkRounds*f.concurrency, f.meter.read().Total/maxChunks), map[rowID]bool{}
	err := f.walk(ctx, func(r *row) error {
		// A person's edits stay with the leader.
		if !f.session.due(r) || r.edit != nil || repeats(r, asked) || !rows.add(r.Row, r.Cells[:f.inputs], size) {
			return nil
		}
		return f.queue(ctx, rows.take())
	})
	if err != nil || len(rows.rows) == 0 {
		return err
	}
	return f.queue(ctx, rows.take())
}

// repeats reports whether a row asks what one that was sent does. It is then kept
// back until that answer is stored, since workers cannot see each other's calls.
func repeats(r *row, asked map[rowID]bool) bool {
	var own []rowID
	for i := range r.questions {
		if q := &r.questions[i]; q.posed && !q.settled() {
			own = append(own, shorten(q.request))
		}
	}
	if slices.ContainsFunc(own, func(request rowID) bool { return asked[request] }) {
		return true
	}
	for _, request := range own {
		asked[request] = true
	}
	return false
}

func (f *farm) queue(ctx context.Context, rows []table.Row) error {
	room := func() bool { return f.trouble || f.queued < min(minQueued+f.succeeded, maxQueued) }
	if !room() {
		if err := f.await(ctx, room); err != nil {
			return err
		}
	}
	if f.trouble {
		return errTrouble
	}
	definition, err := durable.Encode(chunk{*f.brief, f.fingerprint(), f.columns[:f.inputs], rows})
	if err != nil {
		return err
	}
	id, err := f.unit.Share(ctx, ChunkKind, definition)
	f.out[id] = len(rows)
	f.queued++
	return err
}

// await looks at the chunks until the condition holds.
func (f *farm) await(ctx context.Context, condition func() bool) error {
	for {
		if err := f.look(ctx); err != nil || condition() {
			return err
		}
		select {
		case <-time.After(farmPoll):
		case <-f.pass.Drain:
			return errStopped
		case <-ctx.Done():
			return errStopped
		}
	}
}

func (f *farm) look(ctx context.Context) error {
	shares, err := f.unit.Shares(ctx, slices.Collect(maps.Keys(f.out))...)
	f.due, f.queued = 0, 0
	for _, share := range shares {
		switch {
		case share.Due:
			if f.due++; share.Status == store.Pending {
				f.queued++
			}
			continue
		case share.Status == store.Completed:
			f.meter.done.Add(int64(f.out[share.ID]))
			f.succeeded++
		default:
			f.trouble = true
		}
		delete(f.out, share.ID)
	}
	return err
}
