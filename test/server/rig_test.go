package server

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// team is machines that share a store and a model, and nothing else.
type team struct {
	*testing.T
	store  string
	model  *upstream
	models []string
}

// callCost is what the upstream bills for a call, in dollars.
const callCost = 0.0002

func newTeam(t *testing.T, store string) *team {
	m := newUpstream(t)
	return &team{t, store, m, []string{clitest.Priced("m", m.URL, "1", "10")}}
}

// onBothStores runs a test on SQLite and on PostgreSQL.
func onBothStores(t *testing.T, test func(*team)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(newTeam(t, filepath.Join(t.TempDir(), "store.db"))) })
	t.Run("postgres", func(t *testing.T) { test(newTeam(t, database(t))) })
}

// machine returns a new directory and home.
func (m *team) machine(env ...string) *clitest.Project {
	p := clitest.New(m.T, append([]string{"LLM_KIT_STORE=" + m.store}, env...)...)
	p.Registry(m.models...)
	return p
}

// submitRows submits a pipeline of so many rows from a machine of its own.
func (m *team) submitRows(rows int, flags ...string) string {
	p := m.withPipeline(rows, "steps: [{id: echo, prompt: '${text}', max_tokens: 10}]")
	defer os.RemoveAll(p.Path("in.csv")) // No worker can have read it.
	return submit(p, append([]string{"pipeline", "run", "p.yaml"}, flags...)...)
}

func numberedRows(rows int) string {
	var input strings.Builder
	input.WriteString("id,text\n")
	for i := range rows {
		fmt.Fprintf(&input, "%d,row %d\n", i, i)
	}
	return input.String()
}

func submit(p *clitest.Project, args ...string) string {
	var submitted struct{ Run string }
	p.Run(append(args, "--submit")...).Exits(0).JSON(&submitted)
	return submitted.Run
}

type standing struct {
	Status, Reason string
	Spent          float64 `json:"spent_usd"`
	Held           float64 `json:"held_usd"`
}

func (m *team) show(run string) (s standing) {
	m.machine().Run("runs", "show", run).Exits(0).JSON(&s)
	return s
}

// await fails the test unless the run comes to rest with this status.
func (m *team) await(run, status string) (s standing) {
	m.Helper()
	p := m.machine()
	for deadline := time.Now().Add(10 * time.Minute); s.Status != "completed" && s.Status != "waiting" && time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
		p.Run("runs", "show", run).Exits(0).JSON(&s)
	}
	if s.Status != status {
		m.Fatalf("run %s is %+v, want it %s", run, s, status)
	}
	return s
}

// checkOutput fetches a run's output on a new machine, and checks every row.
func (m *team) checkOutput(run string, rows int) {
	m.Helper()
	p := clitest.New(m.T, "LLM_KIT_STORE="+m.store)
	p.Run("runs", "fetch", run, "out.csv").Exits(0)
	records, err := csv.NewReader(strings.NewReader(p.Read("out.csv"))).ReadAll()
	if ok(m.T, err); len(records) != rows+1 {
		m.Fatalf("the output has %d rows, want %d", len(records)-1, rows)
	}
	for i, record := range records[1:] {
		if want := []string{fmt.Sprint(i), fmt.Sprint("row ", i), fmt.Sprint("re: row ", i), "ok", ""}; !slices.Equal(record, want) {
			m.Fatalf("row %d is %q, want %q", i, record, want)
		}
	}
	p.Run("runs", "fetch", run, "out.csv").Exits(3, "was left as it is")
}

// upstream echoes prompts, and keeps calls in flight once its allowance is used.
type upstream struct {
	*modelserver.Handler
	URL string

	mu            sync.Mutex
	allowed, held int
	raised        chan struct{}
}

func newUpstream(t *testing.T) *upstream {
	u := &upstream{allowed: 1 << 30, raised: make(chan struct{})}
	u.Handler = &modelserver.Handler{NoLog: true, Script: u.answer}
	server := modelserver.Listen(u.Handler)
	t.Cleanup(server.Close)
	u.URL = server.URL
	return u
}

func (u *upstream) answer(r modelserver.Request) modelserver.Reply {
	u.mu.Lock()
	defer u.mu.Unlock()
	for u.allowed == 0 && r.Context.Err() == nil {
		raised := u.raised
		u.held++
		u.mu.Unlock()
		select {
		case <-raised:
		case <-r.Context.Done():
		}
		u.mu.Lock()
		u.held--
	}
	u.allowed = max(u.allowed-1, 0)
	return modelserver.Reply{Text: "re: " + r.Prompt, Usage: &modelserver.Usage{Input: 100, Output: 10}}
}

// allow lets so many calls be answered from now on.
func (u *upstream) allow(calls int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	close(u.raised)
	u.allowed, u.raised = calls, make(chan struct{})
}

// holding returns how many calls are kept in flight.
func (u *upstream) holding() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.allowed > 0 {
		return 0
	}
	return u.held
}

// node is a running llm-kit-server.
type node struct {
	*exec.Cmd
	t       *testing.T
	url     string
	logPath string
}

type logLine struct{ Msg, Address, URL, Run, Kind, Outcome, Reason string }

func (m *team) worker() *node {
	return serve(m.T, m.machine(), "--parts", "workers")
}

func serve(t *testing.T, p *clitest.Project, flags ...string) *node {
	t.Helper()
	n := &node{t: t, logPath: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(n.logPath)
	ok(t, err)
	defer log.Close()
	n.Cmd = exec.CommandContext(t.Context(), testenv.Binary(t, "llm-kit-server"), append(flags, "--listen", "127.0.0.1:0")...)
	n.Dir, n.Env, n.Stderr = p.Dir, p.Env, log
	ok(t, n.Start())
	t.Cleanup(func() {
		_ = n.Wait() // It was killed.
		said, _ := os.ReadFile(n.logPath)
		if strings.Contains(string(said), pgtest.Password) {
			t.Error("a server logged the database's password")
		}
		if t.Failed() {
			t.Logf("a server's log ends:\n%s", said[max(len(said)-3000, 0):])
		}
	})
	n.url = "http://" + n.awaitLine("listening").Address
	return n
}

// stop ends the server gracefully.
func (n *node) stop() {
	ok(n.t, n.Process.Signal(syscall.SIGTERM))
	ok(n.t, n.Wait())
}

func (n *node) lines() (lines []logLine) {
	said, err := os.ReadFile(n.logPath)
	ok(n.t, err)
	for text := range strings.Lines(string(said)) {
		var line logLine
		if strings.HasSuffix(text, "\n") {
			ok(n.t, json.Unmarshal([]byte(text), &line))
			lines = append(lines, line)
		}
	}
	return lines
}

func (n *node) awaitLine(msg string) (found logLine) {
	n.t.Helper()
	clitest.Eventually(n.t, "a server logs "+msg, func() bool {
		return slices.ContainsFunc(n.lines(), func(l logLine) bool {
			if found = l; l.Msg == "the server failed" {
				n.t.Fatal(l.Msg)
			}
			return l.Msg == msg || l.Outcome == msg
		})
	})
	return found
}

// turns returns the kinds of the runs that the node is working on, by id.
func (n *node) turns() map[string]string {
	open := map[string]string{}
	for _, line := range n.lines() {
		switch line.Msg {
		case "turn began":
			open[line.Run] = line.Kind
		case "turn ended":
			delete(open, line.Run)
		}
	}
	return open
}

func (n *node) get(path string) (int, string) {
	request, err := http.NewRequestWithContext(n.t.Context(), http.MethodGet, n.url+path, nil)
	ok(n.t, err)
	response, err := http.DefaultClient.Do(request)
	ok(n.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	ok(n.t, err)
	return response.StatusCode, string(body)
}
