package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/llm-kit-go/llm-kit/apps/internal/machine"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

const (
	// readyWait is how long the store gets to answer a readiness probe.
	readyWait = 2 * time.Second
	// lastWait is how long work that was abandoned gets to record that.
	lastWait = 4 * time.Second
)

type address string

// Host is what the parts of a server share.
type Host struct {
	// Mux serves at Addr. It has /healthz, /readyz and, with Metrics, /metrics.
	Mux  *http.ServeMux
	Addr net.Addr
	// Metrics is nil for Studio alone.
	Metrics Metrics
	Log     *slog.Logger

	store store.Store
	tasks []Task
	drain chan struct{}
}

// Metrics counts a worker's turns, and serves what it has counted.
type Metrics interface {
	http.Handler
	Turn(kind string) (end func(outcome string))
}

// Task runs for as long as the server does. Once drain is closed it takes no new
// work, and once ctx ends it abandons the rest. An error stops the server.
type Task func(ctx context.Context, drain <-chan struct{}) error

func newHost(ctx context.Context, db store.Store, listen address, log *slog.Logger, metrics Metrics) (*Host, error) {
	machine.OutliveReaders()
	h := &Host{Mux: http.NewServeMux(), Metrics: metrics, Log: log, store: db, drain: make(chan struct{})}
	if metrics != nil {
		h.Mux.Handle("GET /metrics", metrics)
	}
	h.Mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	h.Mux.HandleFunc("GET /readyz", h.ready)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", string(listen))
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address or port", err)
	}
	h.Addr = listener.Addr()
	h.Go(func(ctx context.Context, drain <-chan struct{}) error { return h.serveHTTP(ctx, drain, listener) })
	return h, nil
}

// Go adds a task, which starts when all parts are mounted.
func (h *Host) Go(task Task) { h.tasks = append(h.tasks, task) }

func (h *Host) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyWait)
	defer cancel()
	if _, err := h.store.Values(ctx, "ready"); err != nil {
		http.Error(w, "the store does not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (h *Host) serveHTTP(ctx context.Context, drain <-chan struct{}, listener net.Listener) error {
	server := &http.Server{
		Handler: h.Mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(h.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	h.Log.Info("listening", "address", h.Addr.String())
	select {
	case err := <-failed:
		return err
	case <-drain:
	}
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}

// serve runs the tasks until a signal comes or one fails. They then get the grace
// to finish, which a second signal cuts short.
func (h *Host) serve(grace time.Duration) (err error) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	ctx, abandon := context.WithCancel(context.Background())
	defer abandon()
	ended, running := make(chan error, len(h.tasks)), len(h.tasks)
	for _, task := range h.tasks {
		go func() { ended <- task(ctx, h.drain) }()
	}
	select {
	case <-signals:
	case err = <-ended:
		running--
	}

	h.Log.Info("handing over", "grace_seconds", grace.Seconds())
	close(h.drain)
	for deadline := time.After(grace); running > 0; {
		select {
		case taskErr := <-ended:
			err, running = errors.Join(err, taskErr), running-1
			continue
		case <-signals:
		case <-deadline:
		}
		if ctx.Err() != nil {
			return errors.Join(err, errors.New("some work did not stop in time, so other workers will take it over as after a crash"))
		}
		abandon()
		deadline = time.After(lastWait)
	}
	return err
}
