package postgres

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

const (
	// LeaseTime is how long a silent owner keeps its run, by the database's clock.
	LeaseTime  = 6 * time.Second
	renewEvery = time.Second
)

type owner struct {
	run   string
	epoch int64
}

func (o owner) fenced() error { return &store.FencedError{Run: o.run, Epoch: o.epoch} }

// leases holds the channel that tells each of this process's owners of its loss.
type leases struct {
	mu   sync.Mutex
	held map[owner]chan struct{}
}

func (l *leases) add(o owner) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		l.held = map[owner]chan struct{}{}
	}
	l.held[o] = make(chan struct{})
	return l.held[o]
}

func (l *leases) all() []owner {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.held))
}

// lose ends a lease, and reports whether it was still held.
func (l *leases) lose(o owner) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	lost, held := l.held[o]
	if held {
		close(lost)
		delete(l.held, o)
	}
	return held
}

// Create implements [store.Store].
func (s *Store) Create(ctx context.Context, run store.Run, first store.Facts) (store.Lease, error) {
	facts := newColumns()
	if err := facts.add(1, &first); err != nil {
		return store.Lease{}, s.explain(err)
	}
	var epoch int64
	created, err := s.once(ctx, func(ctx context.Context, mark string) (bool, error) {
		err := s.pool.QueryRow(ctx, `SELECT create_run($31, $32, $33, $34, $35, $36, $37, `+factsRow+`)`,
			facts.args(mark, run.ID, run.Kind, blob(run.Definition), int64(run.Cap), run.CreatedAt, LeaseTime)...).Scan(&epoch)
		return epoch != 0, err
	})
	switch by := (owner{run.ID, epoch}); {
	case err != nil:
		return store.Lease{}, err
	case !created:
		return store.Lease{}, store.ErrExists
	case epoch <= 0:
		return store.Lease{}, s.explain(by.fenced())
	default:
		return s.hold(by), nil
	}
}

// Claim implements [store.Store].
func (s *Store) Claim(ctx context.Context, run string) (store.Lease, error) {
	// An owner that did not let go may be cut off, and yet to hear that its last write committed.
	epoch, err := value[int64](ctx, s, `WITH free AS (
			SELECT no, last_write, lease_until FROM runs WHERE id = $1 AND (lease_until < now() OR last_write = $3) FOR UPDATE),
		remembered AS (INSERT INTO past_writes (mark) SELECT last_write FROM free WHERE lease_until > '-infinity' ON CONFLICT DO NOTHING),
		claimed AS (
			UPDATE runs SET epoch = epoch + 1, lease_until = now() + $2::interval, last_write = $3, funded = 0,
				cap = coalesce((SELECT cap FROM runs p WHERE p.no = runs.parent), cap)
			WHERE no = (SELECT no FROM free) RETURNING epoch)
		SELECT coalesce((SELECT epoch FROM claimed), -1) FROM runs WHERE id = $1`, plain(run), LeaseTime, rand.Text())
	switch {
	case err != nil:
		return store.Lease{}, err
	case epoch == 0:
		return store.Lease{}, store.ErrNoRun
	case epoch < 0:
		_ = s.shortenLeases(ctx, `AND id = $2`, plain(run)) // At worst the next claim does it.
		return store.Lease{}, store.ErrBusy
	}
	return s.hold(owner{run, epoch}), nil
}

func (s *Store) hold(o owner) store.Lease {
	return store.Lease{Epoch: o.epoch, Lost: s.leases.add(o), Release: func() error {
		if !s.leases.lose(o) {
			return nil
		}
		ctx, cancel := context.WithTimeout(s.life, LeaseTime)
		defer cancel()
		// A release that fails, or that a crash undoes, does no harm: the lease runs out.
		// So it need not wait for the disk.
		_, _ = value[bool](ctx, s, `UPDATE runs SET lease_until = '-infinity', funded = 0 WHERE id = $1 AND epoch = $2
			RETURNING set_config('synchronous_commit', 'off', true) IS NULL`, o.run, o.epoch)
		return nil
	}}
}

// renewLeases runs until the store is closed. A lease is lost only once another
// owner has the run. During an outage its work pauses instead, at its next write.
func (s *Store) renewLeases() {
	tick := time.NewTicker(renewEvery)
	defer tick.Stop()
	for {
		select {
		case <-s.life.Done():
			return
		case <-tick.C:
			if owners := s.leases.all(); len(owners) > 0 {
				s.renew(owners)
			}
		}
	}
}

func (s *Store) renew(owners []owner) {
	ids, epochs := make([]string, len(owners)), make([]int64, len(owners))
	for i, o := range owners {
		ids[i], epochs[i] = o.run, o.epoch
	}
	ctx, cancel := context.WithTimeout(s.life, LeaseTime/2)
	defer cancel()
	// Rows are locked in the order in which append locks them.
	rows, _ := s.pulse.Query(ctx, `WITH mine AS (SELECT * FROM unnest($1::text[], $2::bigint[]) m (id, epoch)),
		locked AS (SELECT no, id, epoch FROM runs WHERE id = ANY ($1) ORDER BY id FOR UPDATE),
		renewed AS (UPDATE runs r SET lease_until = clock_timestamp() + $3::interval FROM locked JOIN mine USING (id, epoch)
			WHERE r.no = locked.no AND lease_until > '-infinity')
		SELECT id, epoch FROM mine EXCEPT SELECT id, epoch FROM locked`, ids, epochs, LeaseTime)
	var lost owner
	_, _ = pgx.ForEachRow(rows, []any{&lost.run, &lost.epoch}, func() error { // The next round tries again.
		s.leases.lose(lost)
		return nil
	})
}
