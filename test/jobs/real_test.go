package jobs

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// TestBankingOnARealModel labels queries of BANKING77 (Casanueva et al., 2020;
// CC BY 4.0) on llama.cpp, with a kill midway. LLM_KIT_TEST_QUERIES says how many.
func TestBankingOnARealModel(t *testing.T) {
	n, err := strconv.Atoi(cmp.Or(os.Getenv("LLM_KIT_TEST_QUERIES"), "6"))
	if err != nil {
		t.Fatal(err)
	}
	labels, queries := banking(t, n)
	model, sent := counting(t, testenv.Llama(t, "--parallel", "1"))
	p := clitest.New(t)
	p.Registry("m: {kind: llama.cpp, base_url: " + model + ", model: " + testenv.LlamaModel + "}")
	p.Write("labels.txt", `{"label":"`+strings.Join(labels, "\"}\n{\"label\":\"")+"\"}\n")
	var jobs []map[string]any
	for i, q := range queries {
		jobs = append(jobs, map[string]any{"id": fmt.Sprint("q", i), "prompt": q[0]})
	}
	file, _ := json.Marshal(map[string]any{"jobs": jobs, "defaults": map[string]any{
		"models": []string{"m"}, "max_attempts": 2, "options": map[string]any{"temperature": 0, "max_tokens": 40},
		"system":   "Give the label that best fits a bank customer's message, as JSON. The labels: " + strings.Join(labels, ", "),
		"schema":   map[string]any{"type": "object", "required": []string{"label"}, "additionalProperties": false, "properties": map[string]any{"label": map[string]any{"enum": labels}}},
		"contract": "grep -qxFf labels.txt",
	}})
	p.Write("jobs.yaml", string(file))

	start := time.Now()
	runner := p.Start("jobs", "run", "jobs.yaml", "--run-id", "r")
	for i := 1; i <= n/2; i++ {
		clitest.Eventually(t, "the next call is made", func() bool { return len(sent()) > i })
	}
	runner.Crash().Exits(-1)
	before, sentBefore := snapshotOf(p.Run("jobs", "status", "r").Exits(0)), len(sent())
	after := snapshotOf(p.Run("jobs", "resume", "r").Exits(0))

	for _, a := range before.Attempts {
		for _, user := range sent()[sentBefore:] {
			if strings.HasSuffix(user, ":"+a.Job) {
				t.Errorf("job %s had a recorded answer, and was asked again", a.Job)
			}
		}
	}
	if len(before.Attempts) < n/2 || len(sent()) > len(after.Attempts)+1 {
		t.Errorf("%d calls recorded before the kill; %d sent and %d recorded in all", len(before.Attempts), len(sent()), len(after.Attempts))
	}
	right := 0
	for i, job := range after.Jobs {
		if job.Answer == `{"label":"`+queries[i][1]+`"}` {
			right++
		}
	}
	t.Logf("%d of %d right in %s; %d calls, %d recorded before the kill", right, n, time.Since(start).Round(time.Second), len(sent()), len(before.Attempts))
}

// banking returns the labels, and n queries with theirs, spread evenly over the set.
func banking(t *testing.T, n int) (labels []string, queries [][]string) {
	dir := testenv.Shared(t, "data/banking77")
	names, err := os.ReadFile(filepath.Join(dir, "categories.json"))
	if err != nil || json.Unmarshal(names, &labels) != nil {
		t.Fatal("cannot read the labels", err)
	}
	f, err := os.Open(filepath.Join(dir, "test.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	rows, err := csv.NewReader(f).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for i := range n {
		queries = append(queries, rows[1+i*(len(rows)-1)/n])
	}
	return labels, queries
}

// counting stands before a chat server. It returns its own base URL, and a way
// to list the user field of each request so far.
func counting(t *testing.T, base string) (string, func() []string) {
	target, err := url.Parse(base)
	if err != nil {
		t.Fatal(err)
	}
	var (
		mu    sync.Mutex
		users []string
	)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			body, _ := io.ReadAll(r.Out.Body)
			var request struct{ User string }
			if err := json.Unmarshal(body, &request); err != nil || request.User == "" {
				t.Errorf("a request names no user: %v", err)
			}
			r.SetURL(target)
			r.Out.Body = io.NopCloser(strings.NewReader(string(body)))
			mu.Lock()
			defer mu.Unlock()
			users = append(users, request.User)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(proxy.Close)
	return proxy.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return users
	}
}
