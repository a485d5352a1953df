package stored

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/pgtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit", "llm-kit-server") }

// A store holds absolute paths and its models' addresses, so these never change.
// They are free, since the suite has mounts and a network of its own.
const (
	siteDir   = "/tmp/llm-kit-stored"
	modelAddr = "127.0.0.1:8001"
	doorPort  = "8002"
	apiAddr   = "127.0.0.1:8003"
)

// callCost is what the model bills for a call, and twice that of one in a batch.
const callCost = 100 * money.Dollar / 1e6

// site is a user's machine: a project, a home, a store and a model.
type site struct {
	*clitest.Project
	t *testing.T
	// database is the store's URL, if it is PostgreSQL.
	database string
	provider *modelserver.Batches
	// ended is closed for the provider to finish its batches.
	ended chan struct{}

	mu sync.Mutex
	memory
	// calls names those that were answered, and hang the one that is not to be.
	calls   []string
	hang    string
	hanging bool
}

// memory is what the world outside the machine knows. It is archived with the site.
type memory struct {
	// Runs names the cases that the archive holds.
	Runs []string
	// Billed is the provider's bill, and Held what llm-kit held for calls whose cost it cannot know.
	Billed, Held money.USD
	// Orders are the requests that placed batches with the provider.
	Orders []order
	// Secrets are the dummy keys and tokens that were issued, by name.
	Secrets map[string]string
}

type order struct{ Path, Type, Body string }

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\ngot  %v\nwant %v", what, got, want)
	}
}

// newSite returns an empty site, whose store is of this kind.
func newSite(t *testing.T, kind string) *site {
	ok(t, os.MkdirAll(siteDir, 0o700))
	if !testenv.Restarted() || syscall.Mount("tmpfs", siteDir, "tmpfs", 0, "") != nil {
		t.Skip("needs to mount a file system, in a namespace of its own")
	}
	t.Cleanup(func() { _ = syscall.Unmount(siteDir, syscall.MNT_DETACH) })
	s := &site{t: t, ended: make(chan struct{}), memory: memory{Secrets: map[string]string{}}}
	s.Project = clitest.New(t, "HOME="+siteDir+"/home", "TMPDIR="+siteDir+"/tmp", "USER=operator", "LLM_KIT_NODE=node", "TEST_KEY=dummy",
		"MODEL_ENDPOINTS_REGISTRY="+siteDir+"/models.yaml", "LLM_KIT_FRONTDOOR_KEY=dummy-first-key-of-the-door", "DOCKER_HOST=unix://"+siteDir+"/none.sock")
	s.Dir = siteDir + "/project"
	for _, dir := range []string{"project", "home", "tmp"} {
		ok(t, os.Mkdir(filepath.Join(siteDir, dir), 0o700))
	}
	if kind == "postgres" {
		server, err := pgtest.Start(t.Context(), testenv.Docker(t, pgtest.Image))
		ok(t, err)
		t.Cleanup(func() { ok(t, server.Stop()) })
		s.database, err = server.Database(t.Context())
		ok(t, err)
		s.Env = append(s.Env, "LLM_KIT_STORE="+s.database)
	}
	s.provider = &modelserver.Batches{Handler: &modelserver.Handler{Script: s.answer}}
	s.provider.Plan = func(int, int) modelserver.Fate { return modelserver.Fate{Until: s.ended} }
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", modelAddr)
	ok(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: s}}
	server.Start()
	t.Cleanup(func() { _ = server.Config.Close() })
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost && (r.URL.Path == "/v1/files" || r.URL.Path == "/v1/batches") {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.mu.Lock()
		s.Orders = append(s.Orders, order{r.URL.Path, r.Header.Get("Content-Type"), string(body)})
		s.mu.Unlock()
	}
	s.provider.ServeHTTP(w, r)
}

var (
	tag   = regexp.MustCompile(`\[\[([a-z0-9-]+)\]\]`)
	agent = regexp.MustCompile(`\(agent ([a-z]+)\)`)
)

// nameOf names a call by its last [[tag]], its agent, and a + for each tool result
// since the tag. So a call is recognised even if a later version words it anew.
func nameOf(req modelserver.Request) string {
	tags := tag.FindAllSubmatchIndex(req.Body, -1)
	last := tags[len(tags)-1]
	name := string(req.Body[last[2]:last[3]])
	if who := agent.FindSubmatch(req.Body); who != nil {
		name += "/" + string(who[1])
	}
	return name + strings.Repeat("+", bytes.Count(req.Body[last[1]:], []byte(`"tool_call_id"`)))
}

func (s *site) answer(req modelserver.Request) modelserver.Reply {
	name := nameOf(req)
	s.mu.Lock()
	defer s.mu.Unlock()
	if name == s.hang {
		s.hanging = true
		return modelserver.Reply{Hang: true}
	}
	reply := modelserver.Reply{Text: "re " + name}
	switch {
	case name == "no-usage":
		reply.NoUsage = true
		s.calls = append(s.calls, name)
		return reply
	case strings.HasPrefix(name, "todo-") && strings.HasSuffix(name, "+"):
		reply.Text = req.Results[len(req.Results)-1].Text
	case strings.HasPrefix(name, "todo-"):
		reply = modelserver.CallTool("todo_add", map[string]string{"text": name})
	case strings.HasSuffix(name, "/coder"), strings.HasPrefix(name, "code-") && !strings.HasSuffix(name, "+"):
		reply = modelserver.CallTool("run", map[string]any{"argv": []string{"sh", "-c", "echo once >>work.txt"}})
	case strings.Contains(name, "/"):
		reply.Text = `{"summary": "Done.", "decision": "go on", "risk": "low", "verdict": "approve"}`
	}
	reply.Usage = &modelserver.Usage{Input: 90, Output: 10}
	if s.calls, s.Billed = append(s.calls, name), s.Billed+callCost; strings.HasPrefix(req.Path, modelserver.InBatch) {
		s.Billed -= callCost / 2
	}
	return reply
}

// bill returns what the provider has billed so far.
func (s *site) bill() money.USD {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Billed
}

// wantCalls fails the test unless exactly these calls were answered since it was last asked.
func (s *site) wantCalls(names ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	equal(s.t, "calls", fmt.Sprint(slices.Sorted(slices.Values(s.calls))), fmt.Sprint(slices.Sorted(slices.Values(names))))
	s.calls = nil
}

// crashAt runs a command, and kills it while the named call is in flight.
func (s *site) crashAt(call string, args ...string) {
	s.t.Helper()
	s.setHang(call)
	defer s.setHang("")
	s.crashWhen(args, s.isHanging)
}

func (s *site) isHanging() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hanging
}

func (s *site) setHang(call string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hang, s.hanging = call, false
}

func (s *site) crashWhen(args []string, due func() bool) {
	s.t.Helper()
	p := s.Start(args...)
	clitest.Eventually(s.t, "it is time to crash", func() bool {
		select {
		case <-p.Done:
			p.Wait().Exits(-1)
		default:
		}
		return due()
	})
	p.Crash()
}

// tool runs another program in the project, and returns its output.
func (s *site) tool(name string, args ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), name, args...)
	cmd.Dir, cmd.Env = s.Dir, s.Env
	return s.Launch(cmd).Wait().Exits(0).Stdout
}

// serve starts a command, waits until it listens, and returns what stops it.
func (s *site) serve(addr, command string, args ...string) (stop func()) {
	s.t.Helper()
	cmd := s.Command(args...)
	cmd.Path = testenv.Binary(s.t, command)
	p := s.Launch(cmd)
	clitest.Eventually(s.t, command+" listens", func() bool {
		select {
		case <-p.Done:
			p.Wait().Exits(-1)
		default:
		}
		conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return func() {
		ok(s.t, p.Signal(syscall.SIGTERM))
		p.Wait().Exits(0)
	}
}

// request returns the status with which a server answers the holder of the named secret.
func (s *site) request(secret, method, url, body string) int {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), method, url, strings.NewReader(body))
	ok(s.t, err)
	req.Close, req.Header = true, http.Header{"Authorization": {"Bearer " + s.Secrets[secret]}, "Content-Type": {"application/json"}}
	res, err := http.DefaultClient.Do(req)
	ok(s.t, err)
	defer res.Body.Close()
	_, err = io.Copy(io.Discard, res.Body)
	ok(s.t, err)
	return res.StatusCode
}

type cost struct {
	Spent money.USD `json:"spent_usd"`
	Held  money.USD `json:"held_usd"`
}

// usage returns what the store says that everything has cost.
func (s *site) usage() cost {
	var report struct{ Total cost }
	s.Run("usage", "--days", "10000").Exits(0).JSON(&report)
	return report.Total
}

type listedRun struct {
	ID, Kind, Status string
	cost
}

func (s *site) runs() []listedRun {
	var list struct{ Runs []listedRun }
	s.Run("runs", "--limit", "100").Exits(0).JSON(&list)
	return list.Runs
}
