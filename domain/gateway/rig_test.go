package gateway_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// memory is as much of a store as a meter uses. While it is down, a batch commits
// and still reports a failure, which is the worst that a store can do.
type memory struct {
	meter.Store
	mu       sync.Mutex
	down     bool
	keys     []meter.Key
	drawn    map[meter.Allowance]int64
	last     map[string]int64
	requests int
}

func newMemory() *memory {
	return &memory{drawn: map[meter.Allowance]int64{}, last: map[string]int64{}}
}

var errDown = errors.New("down")

func (m *memory) locked(do func()) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if do(); m.down {
		return errDown
	}
	return nil
}

func (m *memory) AddKey(_ context.Context, k meter.Key) error {
	return m.locked(func() { m.keys = append(m.keys, k) })
}

func (m *memory) Keys(context.Context) (keys []meter.Key, err error) {
	err = m.locked(func() { keys = slices.Clone(m.keys) })
	return keys, err
}

func (m *memory) Draw(_ context.Context, d meter.Draw) (taken, left int64, err error) {
	err = m.locked(func() {
		if left = d.Limit - m.drawn[d.Allowance]; left >= d.Least && !m.down {
			taken = min(left, d.Most)
			m.drawn[d.Allowance] += taken
		}
	})
	return taken, left - taken, err
}

func (m *memory) Record(_ context.Context, b meter.Batch) error {
	return m.locked(func() {
		if b.Seq > m.last[b.Writer] {
			m.last[b.Writer], m.requests = b.Seq, m.requests+len(b.Requests)
			for _, r := range b.Refunds {
				m.drawn[r.Allowance] -= r.Amount
			}
		}
	})
}

// rig is a gateway with one group, whose tiers a, b and so on have the given slots.
// A token costs a nano-dollar.
type rig struct {
	*gateway.Gateway
	t     *testing.T
	group *gateway.Group
	store *memory
	meter *gateway.Meter
	// closers close the meters.
	closers []func() error
}

func newRig(t *testing.T, cfg gateway.Config, slots ...int) *rig {
	r := &rig{Gateway: gateway.New(cfg), t: t, store: newMemory()}
	var entries []route.Entry
	for i, n := range slots {
		e, _ := route.NewEntry(string(rune('a'+i)), route.KindCompatible, "m")
		e.Group, e.Order, e.MaxParallel, e.Price = "g", i+1, n, &budget.Price{Input: 1e6, Output: 1e6}
		entries = append(entries, e)
	}
	r.group, r.meter = r.Groups(route.New(route.Config{}), entries, gateway.Consents{})[0], r.openMeter()
	return r
}

// openMeter stands for another process.
func (r *rig) openMeter() *gateway.Meter {
	m, err := gateway.OpenMeter(r.t.Context(), gateway.MeterConfig{Store: r.store})
	if err != nil {
		r.t.Fatal(err)
	}
	r.closers = append(r.closers, func() error { return m.Close(r.t.Context()) })
	r.t.Cleanup(r.closeMeters)
	return m
}

func (r *rig) closeMeters() {
	for _, closer := range r.closers {
		if err := closer(); err != nil {
			r.t.Error(err)
		}
	}
	r.closers = nil
}

func (r *rig) secret(key meter.Key) string {
	secret, err := gateway.CreateKey(r.t.Context(), r.store, key)
	if err != nil {
		r.t.Fatal(err)
	}
	return secret
}

func (r *rig) holder(m *gateway.Meter, secret string) *gateway.Caller {
	time.Sleep(time.Nanosecond)
	c, err := m.Caller(r.t.Context(), secret)
	if c == nil {
		r.t.Fatalf("the key is not known: %v", err)
	}
	return c
}

func (r *rig) caller(name string) *gateway.Caller {
	return r.holder(r.meter, r.secret(meter.Key{Name: name, Cap: money.Unlimited}))
}

// server answers on a tier.
type server func(tier string) (*llm.Usage, *llm.Error)

func (server) Check(*gateway.Tier) error      { return nil }
func (server) Unbounded(*gateway.Tier) string { return "" }
func (s server) Send(_ context.Context, t *gateway.Tier, _ int) (*llm.Usage, bool, *llm.Error) {
	usage, err := s(t.ID)
	return usage, false, err
}

// takes answers after a while, and uses so many tokens.
func takes(d time.Duration, tokens int64) server {
	return func(string) (*llm.Usage, *llm.Error) {
		time.Sleep(d)
		return &llm.Usage{Input: tokens}, nil
	}
}

// ask makes a request that could use 100 tokens, and returns the tier that served it, or why none did.
func (r *rig) ask(ctx context.Context, c *gateway.Caller, s server) string {
	switch out := r.Serve(ctx, &gateway.Request{Caller: c, Group: r.group, Input: 80, MaxTokens: 20, Carrier: s}); {
	case out.Refusal != nil:
		return string(out.Refusal.Reason)
	case out.Err != nil:
		return string(out.Err.Kind)
	default:
		return out.Tier.ID
	}
}

func (r *rig) want(c *gateway.Caller, s server, wants ...string) {
	r.t.Helper()
	for i, want := range wants {
		if got := r.ask(r.t.Context(), c, s); got != want {
			r.t.Errorf("request %d: got %s, want %s", i+1, got, want)
		}
	}
}
