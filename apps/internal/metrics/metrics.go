// Package metrics is what llm-kit-server tells Prometheus. Only that command links
// it, since the client library would slow the start of every other.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics counts a worker's turns, and serves them with the Go runtime's figures.
type Metrics struct {
	http.Handler
	running *prometheus.GaugeVec
	ended   *prometheus.CounterVec
}

// New returns metrics with nothing counted.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		running: promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
			Name: "llm_kit_worker_turns_running", Help: "Runs and chunks that this worker has now.",
		}, []string{"kind"}),
		ended: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Name: "llm_kit_worker_turns_total", Help: "Turns at a run or chunk that have ended.",
		}, []string{"kind", "outcome"}),
	}
}

// Turn counts a turn as running, until the function that it returns is called.
func (m *Metrics) Turn(kind string) (end func(outcome string)) {
	m.running.WithLabelValues(kind).Inc()
	return func(outcome string) {
		m.running.WithLabelValues(kind).Dec()
		m.ended.WithLabelValues(kind, outcome).Inc()
	}
}
