package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"
)

// Every contender reads the same CSV, asks once about each row for a label that
// fits a schema, and writes the rows out again. Each run starts with no store or
// cache, and every row of its output is checked. llm-kit runs as it does by
// default: priced, under a cap, and with every answer synced to the disk.

const triagePipeline = `
input: in.csv
key: id
output: out.json
models: scripted
budget: 1000
steps:
  - id: triage
    prompt: "Ticket: ${text}"
    max_tokens: 50
    schema: {type: object, required: [label], properties: {label: {enum: [billing, bug, other]}}}
`

// benchPipeline measures rows a second against an upstream that answers at once.
func benchPipeline(ctx context.Context, r *rig) error {
	const few, trial, rows = 10, 1000, 4000
	server := newLabelServer(0)
	defer server.Close()
	contenders := []labeller{r.ourLabeller, r.pythonLabeller("curator", "LLM_KIT_TEST_CURATOR"), r.pythonLabeller("docetl", "LLM_KIT_TEST_DOCETL")}
	var rates []func() (float64, error)
	for _, contender := range contenders {
		timed := func(rows, concurrency int) (time.Duration, error) {
			run, err := r.label(ctx, server, contender, rows, concurrency)
			return run.wall, err
		}
		// Each gets the concurrency at which it is fastest, after a run that warms its caches.
		best, least := 0, time.Duration(1<<62)
		for _, concurrency := range []int{4, 4, 16, 64, 256} {
			wall, err := timed(trial, concurrency)
			if err != nil {
				return err
			}
			if wall < least {
				best, least = concurrency, wall
			}
		}
		rates = append(rates, func() (float64, error) {
			// Taking off a run of a few rows leaves out start-up, which takes Python seconds.
			short, err1 := timed(few, best)
			long, err2 := timed(few+rows, best)
			return rows / (long - short).Seconds(), errors.Join(err1, err2)
		})
	}
	m, err := medians(3, rates...)
	if err != nil {
		return err
	}
	for i, peer := range []string{"Bespoke Curator 0.1.31", "DocETL 0.3.0"} {
		row{measure: "Pipeline rows a second, instant upstream", ours: m[0], against: peer, theirs: m[i+1], target: 10}.print()
	}
	return nil
}

// benchPipelinePaced measures the whole command against what a slow upstream allows.
func benchPipelinePaced(ctx context.Context, r *rig) error {
	const delay, concurrency, rows = 200 * time.Millisecond, 256, 25_600
	server := newLabelServer(delay)
	defer server.Close()
	m, err := medians(3, func() (float64, error) {
		run, err := r.label(ctx, server, r.ourLabeller, rows, concurrency)
		if most := server.most.Load(); err == nil && most > concurrency {
			err = fmt.Errorf("%d calls were in flight at once", most)
		}
		return rows / run.wall.Seconds(), err
	})
	if err != nil {
		return err
	}
	row{
		measure: "Pipeline rows a second, 200 ms upstream and 256 at once", ours: m[0],
		against: "the ideal", theirs: concurrency / delay.Seconds(), target: 0.95,
	}.print()
	return nil
}

// benchPipelineMillion measures how time, memory and writes grow.
func benchPipelineMillion(ctx context.Context, r *rig) error {
	const small, large, concurrency = 100_000, 1_000_000, 256
	server := newLabelServer(0)
	defer server.Close()
	base, err := r.label(ctx, server, r.ourLabeller, small, concurrency)
	if err != nil {
		return err
	}
	run, err := r.label(ctx, server, r.ourLabeller, large, concurrency)
	if err != nil {
		return err
	}
	row{measure: "Pipeline peak memory at 100,000 rows, MB", ours: base.peakMB, against: "the limit", theirs: 200, lessIsBetter: true}.print()
	row{measure: "Pipeline peak memory at a million rows, MB", ours: run.peakMB, against: "the limit", theirs: 200, lessIsBetter: true, target: 1}.print()
	row{
		measure: "Pipeline time for a million rows, s", ours: run.wall.Seconds(),
		against: "ten times 100,000 rows", theirs: base.wall.Seconds() * large / small, lessIsBetter: true, target: 0.9,
	}.print()
	row{
		measure: "Pipeline writes to files for a million rows, MB", ours: run.writtenMB,
		against: "ten times 100,000 rows", theirs: base.writtenMB * large / small, lessIsBetter: true,
	}.print()
	return nil
}

// labeller returns the command that turns in.csv into out.json in dir.
type labeller func(ctx context.Context, dir, baseURL string, concurrency int) (*exec.Cmd, error)

func (r *rig) ourLabeller(ctx context.Context, dir, baseURL string, concurrency int) (*exec.Cmd, error) {
	cmd := r.command(ctx, r.llmKit, "pipeline", "run", "p.yaml", "--concurrency", strconv.Itoa(concurrency))
	cmd.Env = append(cmd.Env, "MODEL_ENDPOINTS_REGISTRY=models.yaml")
	registry := "models: {scripted: {base_url: " + baseURL + ", model: scripted, price: {input: 0.15, output: 0.6}}}"
	return cmd, errors.Join(r.write(filepath.Join(dir, "p.yaml"), triagePipeline), r.write(filepath.Join(dir, "models.yaml"), registry))
}

func (r *rig) pythonLabeller(name, variable string) labeller {
	return func(ctx context.Context, _, baseURL string, concurrency int) (*exec.Cmd, error) {
		script := filepath.Join(r.root, "tools", "bench", "peers", name, "label.py")
		cmd := r.command(ctx, os.Getenv(variable), script, baseURL, strconv.Itoa(concurrency))
		// Nothing is fetched, reported or drawn. The tokenizers are those that come with LiteLLM.
		tokenizers := filepath.Join(filepath.Dir(os.Getenv(variable)), "../lib/python3.12/site-packages/litellm/litellm_core_utils/tokenizers")
		cmd.Env = append(cmd.Env, "TIKTOKEN_CACHE_DIR="+tokenizers, "OPENAI_API_KEY=dummy", "LITELLM_LOCAL_MODEL_COST_MAP=True", "HF_HUB_OFFLINE=1",
			"TELEMETRY_ENABLED=false", "CURATOR_DISABLE_RICH_DISPLAY=1", "TQDM_DISABLE=1")
		return cmd, nil
	}
}

// labelling is one run of a labeller.
type labelling struct {
	wall              time.Duration
	peakMB, writtenMB float64
}

// label runs a labeller in a new directory, which is also its home, and checks what it did.
func (r *rig) label(ctx context.Context, server *labelServer, contender labeller, rows, concurrency int) (run labelling, err error) {
	dir, err := os.MkdirTemp(r.dir, "")
	if err != nil {
		return run, err
	}
	defer os.RemoveAll(dir)
	cmd, err := contender(ctx, filepath.Base(dir), server.URL+"/v1", concurrency)
	if err = errors.Join(err, r.write(filepath.Join(filepath.Base(dir), "in.csv"), tickets(rows))); err != nil {
		return run, err
	}
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "HOME="+dir)
	server.calls.Store(0)
	if run, err = watchMemory(cmd); err != nil {
		return run, err
	}
	if calls := server.calls.Load(); calls != int64(rows) {
		return run, fmt.Errorf("%s made %d calls for %d rows", cmd, calls, rows)
	}
	return run, checkLabels(filepath.Join(dir, "out.json"), rows)
}

// watchMemory runs cmd. It reads the peak from /proc, since the one that comes
// with a child's exit counts its parent's too.
func watchMemory(cmd *exec.Cmd) (run labelling, err error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	start, done := time.Now(), make(chan error)
	if err := cmd.Start(); err != nil {
		return run, err
	}
	go func() { done <- cmd.Wait() }()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-tick:
			peak, _ := megabytes(cmd.Process.Pid, "VmHWM") // It may just have ended.
			written, _ := procFigure(cmd.Process.Pid, "io", "write_bytes")
			run.peakMB, run.writtenMB = max(run.peakMB, peak), max(run.writtenMB, written/1e6)
		case err := <-done:
			if run.wall = time.Since(start); err != nil {
				err = fmt.Errorf("%s: %w\n%s", cmd, err, stderr.Bytes()[max(stderr.Len()-3000, 0):])
			}
			return run, err
		}
	}
}

func ticketText(n int) string {
	return fmt.Sprintf("Order #%d: I was charged twice last week, and the app closes when I open the statement.", n)
}

func ticketLabel(n int) string { return []string{"billing", "bug", "other"}[n%3] }

func checkLabels(path string, rows int) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := json.NewDecoder(bufio.NewReader(file))
	_, err = decoder.Token()
	for n := 0; err == nil && (n < rows || decoder.More()); n++ {
		var row struct{ ID, Text, Label string }
		if err = decoder.Decode(&row); err == nil && (row.ID != fmt.Sprint("T", n) || row.Text != ticketText(n) || row.Label != ticketLabel(n)) {
			err = fmt.Errorf("row %d of the output is %+v", n, row)
		}
	}
	return err
}

// labelServer answers with the label of the ticket in a request. It reads no JSON,
// so that it takes little from a contender on the same cores.
type labelServer struct {
	*httptest.Server
	calls, inFlight, most atomic.Int64
}

func newLabelServer(delay time.Duration) *labelServer {
	const answer = `{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"gpt-4o-mini","choices":[{"index":0,` +
		`"message":{"role":"assistant","content":"{\"label\":\"%s\"}"},"finish_reason":"stop"}],` +
		`"usage":{"prompt_tokens":60,"completion_tokens":6,"total_tokens":66}}`
	s := &labelServer{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, rest, _ := bytes.Cut(body, []byte("Order #"))
		number, _, _ := bytes.Cut(rest, []byte(":"))
		n, err := strconv.Atoi(string(number))
		if err != nil { // Curator asks nothing at first, to read the rate limits.
			http.Error(w, "there is no ticket", http.StatusBadRequest)
			return
		}
		s.calls.Add(1)
		if now := s.inFlight.Add(1); now > s.most.Load() {
			s.most.Store(now)
		}
		time.Sleep(delay)
		s.inFlight.Add(-1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, answer, ticketLabel(n))
	}))
	return s
}
