package frontdoor

import (
	"cmp"
	"fmt"
	"maps"
	runtimemetrics "runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// bounds are the upper ends of the latency buckets, in seconds.
var bounds = [...]float64{0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 180, 600}

// metrics counts requests. Every label is a name from the registry or of a key,
// so no client can add a series.
type metrics struct {
	unauthorized atomic.Int64

	mu     sync.Mutex
	series map[labels]*tally
}

type labels struct{ key, group, model string }

type tally struct {
	byStatus    map[int]int64
	buckets     [len(bounds) + 1]int64
	seconds     float64
	usage       llm.Usage
	spent, held money.USD
}

func (m *metrics) count(r *meter.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	id := labels{r.Key, r.Group, r.Model}
	t := m.series[id]
	if t == nil {
		if t = (&tally{byStatus: map[int]int64{}}); m.series == nil {
			m.series = map[labels]*tally{}
		}
		m.series[id] = t
	}
	bucket, _ := slices.BinarySearch(bounds[:], r.Latency.Seconds())
	t.byStatus[r.Status]++
	t.buckets[bucket]++
	t.seconds, t.usage, t.spent, t.held = t.seconds+r.Latency.Seconds(), t.usage.Plus(r.Usage), t.spent+r.Spent, t.held+r.Held
}

// exposition is Prometheus's text format.
type exposition struct {
	text []byte
	name string
}

func (e *exposition) family(name, kind, help string) {
	e.name = "llm_kit_frontdoor_" + name
	e.text = fmt.Appendf(e.text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", e.name, help, kind)
}

// sample writes a value, after labels given as names and values in turn.
func (e *exposition) sample(suffix string, value any, pairs ...string) {
	escape, written := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`), []string{}
	for pair := range slices.Chunk(pairs, 2) {
		written = append(written, pair[0]+`="`+escape.Replace(pair[1])+`"`)
	}
	if e.text = fmt.Append(e.text, e.name, suffix); len(written) > 0 {
		e.text = fmt.Appendf(e.text, "{%s}", strings.Join(written, ","))
	}
	e.text = fmt.Appendf(e.text, " %v\n", value)
}

// appendMetrics appends the door's metrics in Prometheus's text format.
func (d *Door) appendMetrics(dst []byte) []byte {
	e, gateway, groups := &exposition{text: dst}, d.models.gateway, d.table.Load().groups
	d.metrics.write(e)
	e.family("in_flight", "gauge", "Requests that hold a slot.")
	for _, g := range groups {
		for _, t := range g.Tiers {
			e.sample("", gateway.Status(t).InFlight, "group", g.Name, "model", t.ID)
		}
	}
	e.family("queued", "gauge", "Requests that wait for a slot.")
	for _, g := range groups {
		e.sample("", gateway.Waiting(g.Group), "group", g.Name)
	}
	process := []runtimemetrics.Sample{{Name: "/sched/goroutines:goroutines"}, {Name: "/gc/heap/live:bytes"}}
	runtimemetrics.Read(process)
	e.family("unauthorized_total", "counter", "Requests without a good key.")
	e.sample("", d.metrics.unauthorized.Load())
	e.family("unstored_records", "gauge", "Usage records that the store does not have yet.")
	e.sample("", d.cfg.Meter.Backlog())
	e.family("goroutines", "gauge", "Goroutines in the process.")
	e.sample("", process[0].Value.Uint64())
	e.family("live_heap_bytes", "gauge", "Heap that was in use at the last collection.")
	e.sample("", withoutBallast(process[1].Value.Uint64()))
	return e.text
}

func (m *metrics) write(e *exposition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ids := slices.SortedFunc(maps.Keys(m.series), func(a, b labels) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.group, b.group), cmp.Compare(a.model, b.model))
	})
	type sampler func(suffix string, value any, pairs ...string)
	family := func(name, kind, help string, write func(*tally, sampler)) {
		e.family(name, kind, help)
		for _, id := range ids {
			write(m.series[id], func(suffix string, value any, pairs ...string) {
				e.sample(suffix, value, append([]string{"key", id.key, "group", id.group, "model", id.model}, pairs...)...)
			})
		}
	}
	family("requests_total", "counter", "Requests that have ended.", func(t *tally, sample sampler) {
		for _, status := range slices.Sorted(maps.Keys(t.byStatus)) {
			sample("", t.byStatus[status], "status", strconv.Itoa(status))
		}
	})
	family("tokens_total", "counter", "Tokens that upstreams reported.", func(t *tally, sample sampler) {
		sample("", t.usage.Input, "type", "input")
		sample("", t.usage.CacheRead, "type", "cache_read")
		sample("", t.usage.CacheWrite, "type", "cache_write")
		sample("", t.usage.Output, "type", "output")
	})
	family("cost_usd_total", "counter", "Dollars that were billed, or may have been.", func(t *tally, sample sampler) {
		sample("", t.spent.Decimal(), "type", "spent")
		sample("", t.held.Decimal(), "type", "held")
	})
	family("request_seconds", "histogram", "Time from a request's start to the end of its answer.", func(t *tally, sample sampler) {
		var count int64
		for i, bound := range bounds {
			count += t.buckets[i]
			sample("_bucket", count, "le", fmt.Sprint(bound))
		}
		count += t.buckets[len(bounds)]
		sample("_bucket", count, "le", "+Inf")
		sample("_sum", t.seconds)
		sample("_count", count)
	})
}
