package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

const (
	// flushEvery is how often records are committed, and so how many a power cut can lose.
	flushEvery = 100 * time.Millisecond
	// keysEvery is how soon a revoked key stops working.
	keysEvery = time.Second
	// MaxBacklog is how many records may wait for the store. Past that, requests are refused.
	MaxBacklog   = 100_000
	storeTimeout = 30 * time.Second
)

// MeterConfig is what a [Meter] needs.
type MeterConfig struct {
	Store meter.Store // Required.
	// Warn, if set, hears when the store begins to fail.
	Warn func(error)
	// Spool, if set, keeps each record through a kill.
	Spool Spool
}

// Spool keeps records outside the process until they are committed. It gets one call at a time.
type Spool interface {
	// Writer is the [meter.Batch.Writer] under which others commit what it holds after a kill.
	Writer() string
	// Keep adds a record to a batch. Seq never falls, and every batch up to seq-2 is committed.
	Keep(seq int64, r *meter.Request)
}

// Meter knows the keys, holds them to their limits, and stores a record of every
// request. Any number may share a store. It is safe for concurrent use.
type Meter struct {
	cfg         MeterConfig
	first       atomic.Pointer[[32]byte]
	firstCaller *Caller
	keys        atomic.Pointer[keyring]
	reading     sync.Mutex
	backlog     atomic.Int64

	mu         sync.Mutex
	records    []meter.Request
	allowances []*allowance
	// taken counts the times that records were taken for a batch, which it numbers.
	taken int64

	// batch is being committed, and refunders own its refunds. It is sent again unchanged until the store has it.
	batch     meter.Batch
	refunders []*allowance

	stop, stopped chan struct{}
}

// OpenMeter reads the keys, and keeps in step with the store until Close.
func OpenMeter(ctx context.Context, cfg MeterConfig) (*Meter, error) {
	m := &Meter{cfg: cfg, batch: meter.Batch{Writer: rand.Text()}, stop: make(chan struct{}), stopped: make(chan struct{})}
	if cfg.Spool != nil {
		m.batch.Writer = cfg.Spool.Writer()
	}
	m.firstCaller = newCaller(meter.Key{Name: FirstKey, Cap: money.Unlimited}, m)
	m.keys.Store(&keyring{})
	if err := m.readKeys(ctx, time.Now()); err != nil {
		return nil, err
	}
	go m.run(context.WithoutCancel(ctx))
	return m, nil
}

func (m *Meter) allowance(key string, measure meter.Measure, limit int64, window func(time.Time) int64, refuse func(amount, left int64) *Refusal) *allowance {
	a := &allowance{store: m.cfg.Store, id: meter.Allowance{Key: key, Measure: measure}, limit: limit, window: window, refuse: refuse}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.allowances = append(m.allowances, a)
	return a
}

// Ready returns a [*Refusal] while the store is too far behind for more requests to be taken on.
func (m *Meter) Ready() error {
	if m.Backlog() >= MaxBacklog {
		return errStore
	}
	return nil
}

// Backlog returns how many records the store does not have yet.
func (m *Meter) Backlog() int64 { return m.backlog.Load() }

// Record queues the record of a request. It never waits, and never drops one.
func (m *Meter) Record(r meter.Request) {
	m.backlog.Add(1)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.records = append(m.records, r); m.cfg.Spool != nil {
		m.cfg.Spool.Keep(m.taken+1, &m.records[len(m.records)-1])
	}
}

func (m *Meter) run(ctx context.Context) {
	defer close(m.stopped)
	tick := time.NewTicker(flushEvery)
	defer tick.Stop()
	for failing := false; ; {
		select {
		case <-m.stop:
			return
		case <-tick.C:
		}
		err := m.flush(ctx, false)
		if err == nil {
			err = m.readKeys(ctx, time.Now().Add(flushEvery-keysEvery))
		}
		if err != nil && !failing && m.cfg.Warn != nil {
			m.cfg.Warn(fmt.Errorf("records are kept in memory until the store is back: %w", err))
		}
		failing = err != nil
	}
}

// flush commits one batch. Last gives back every block.
func (m *Meter) flush(ctx context.Context, last bool) error {
	b := &m.batch
	if len(b.Requests)+len(b.Refunds) == 0 {
		m.mu.Lock()
		m.taken++
		b.Seq, b.Requests, m.records = m.taken, m.records, b.Requests
		allowances := m.allowances
		m.mu.Unlock()
		for _, a := range allowances {
			if refund := a.surplus(last); refund.Amount != 0 {
				b.Refunds, m.refunders = append(b.Refunds, refund), append(m.refunders, a)
			}
		}
	}
	if len(b.Requests)+len(b.Refunds) == 0 {
		return nil
	}
	ctx, stop := context.WithTimeout(ctx, storeTimeout)
	defer stop()
	if err := m.cfg.Store.Record(ctx, *b); err != nil {
		return err
	}
	for i, a := range m.refunders {
		a.returned(b.Refunds[i])
	}
	m.backlog.Add(-int64(len(b.Requests)))
	b.Requests, b.Refunds, m.refunders = b.Requests[:0], nil, nil
	return nil
}

// Close commits what is left, once no request is in flight. It tries until ctx ends.
func (m *Meter) Close(ctx context.Context) error {
	close(m.stop)
	<-m.stopped
	lasting := context.WithoutCancel(ctx) // Its end stops the retries, and not the first try.
	for {
		// The first may only finish a batch that had failed.
		err := m.flush(lasting, true)
		if err == nil {
			err = m.flush(lasting, true)
		}
		if err == nil {
			return nil
		}
		select {
		case <-time.After(flushEvery):
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("the records of %d requests could not be stored", m.Backlog()), err)
		}
	}
}
