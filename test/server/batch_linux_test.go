package server

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestABatchThatAStalledWorkerSendsLateIsHeldAndCancelled(t *testing.T) {
	t.Parallel()
	const rows = 20
	m := newTeam(t, database(t))
	batches := &modelserver.Batches{Handler: m.model.Handler, Plan: func(number, _ int) (fate modelserver.Fate) {
		if number == 2 {
			fate.Until = make(chan struct{})
		}
		return fate
	}}
	var creates, cancels atomic.Int64
	sent, release, arrived := make(chan struct{}), make(chan struct{}), make(chan struct{})
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "batch_2/cancel") {
			cancels.Add(1)
		}
		if r.Method == http.MethodPost && r.URL.Path == "/v1/batches" && creates.Add(1) == 1 {
			defer close(arrived)
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			close(sent)
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
		batches.ServeHTTP(w, r)
	}))
	t.Cleanup(provider.Close)
	m.models = []string{"m: {kind: openai, base_url: " + provider.URL + "/v1, model: m, key_env: M_KEY, price: {input: 1, output: 10}}"}
	hire := func() *node { return serve(t, m.machine("M_KEY=dummy"), "--parts", "workers") }

	run := submit(m.withPipeline(rows, "batch: true\nsteps: [{id: echo, prompt: '${text}', max_tokens: 100}]"), "pipeline", "run", "p.yaml")
	stalled := hire()
	<-sent
	ok(t, stalled.Process.Signal(syscall.SIGSTOP))
	worst := m.show(run).Held
	hire()
	if s := m.await(run, "completed"); worst == 0 || s.Held != worst {
		t.Errorf("the run is %+v, want %v held for the batch that may still come", s, worst)
	}
	m.checkOutput(run, rows)

	close(release)
	<-arrived
	ok(t, stalled.Process.Signal(syscall.SIGCONT))
	if stalled.awaitLine("turn ended"); cancels.Load() != 1 {
		t.Errorf("the late batch was cancelled %d times, want once", cancels.Load())
	}
}
