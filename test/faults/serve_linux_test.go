package faults

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

const doorKey = "dummy-first-key-of-the-door"

// ports are below those that the system hands out, in a network that the suite has to itself.
var ports atomic.Int32

// server is a verb that serves until it is stopped.
type server struct {
	m    *machine
	name string
	port string
}

func newServer(t *testing.T, name string) server {
	return server{newMachine(t), name, fmt.Sprint(9000 + ports.Add(1))}
}

func (s server) command() *exec.Cmd {
	if s.name != "llm-kit-server" {
		return s.m.Command(append(strings.Fields(s.name), "--port", s.port)...)
	}
	cmd := s.m.Command("--listen", "127.0.0.1:0", "--frontdoor-listen", "127.0.0.1:"+s.port)
	cmd.Path = testenv.Binary(s.m.t, s.name)
	return cmd
}

func (s server) listens() bool {
	conn, err := new(net.Dialer).DialContext(s.m.t.Context(), "tcp", "127.0.0.1:"+s.port)
	return err == nil && conn.Close() == nil
}

func (s server) start(cmd *exec.Cmd) *process {
	p := s.m.launch(cmd)
	p.await("it answers", func() bool { return s.listens() && s.send(http.MethodGet, "/", "", "") != "" })
	return p
}

// send returns the status and body of a reply, or nothing.
func (s server) send(method, path, key, body string) string {
	req, _ := http.NewRequestWithContext(s.m.t.Context(), method, "http://127.0.0.1:"+s.port+path, strings.NewReader(body))
	req.Close, req.Header = true, http.Header{"Authorization": {"Bearer " + key}}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return ""
	}
	defer res.Body.Close()
	text, _ := io.ReadAll(res.Body)
	return fmt.Sprintf("%d %.300s", res.StatusCode, text)
}

func (s server) call(key, name string) string {
	return s.send(http.MethodPost, "/v1/chat/completions", key, `{"model": "writer", "messages": [{"role": "user", "content": "[[`+name+`]]"}]}`)
}

func (s server) wantCall(key, name, status string) {
	s.m.t.Helper()
	if got := s.call(key, name); !strings.HasPrefix(got, status) {
		s.m.t.Errorf("the reply is %q, want %s", got, status)
	}
}

func (s server) recorded() int {
	var usage struct{ Total struct{ Requests int } }
	s.m.Run("usage").Exits(0).JSON(&usage)
	return usage.Total.Requests
}

func TestServersStartOnlyIfTheyCanRecord(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"frontdoor", "studio serve", "llm-kit-server"} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, name)
			undo := s.m.protect()
			s.m.launch(s.command()).exits(3, "read-only", "--store")
			undo()
			free := s.m.fill()
			s.m.launch(s.command()).exits(3, "free some space")
			free()

			cmd := s.command()
			cmd.Stdout, cmd.Stderr = s.m.brokenPipe(), s.m.brokenPipe()
			p := s.start(cmd)
			p.interrupt()
			p.exits(0)
		})
	}
}

func TestDoorsOutlastTheirMachinesFaults(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"frontdoor", "llm-kit-server"} {
		t.Run(name+"/full for a while", func(t *testing.T) {
			s := newServer(t, name)
			p := s.start(s.command())
			capped := strings.TrimSpace(s.m.Run("frontdoor", "keys", "create", "capped", "--total-cap", "1").Exits(0).Stdout)
			free := s.m.fill()
			s.wantCall(doorKey, "1", "200")
			s.wantCall(capped, "3", "503")
			p.awaitText("free some space")
			free()
			s.wantCall(capped, "3", "200")
			clitest.Eventually(t, "all are recorded", func() bool { return s.recorded() == 3 })
			p.interrupt()
			p.exits(0)
			if calls := s.m.timesAsked("3"); calls != 1 {
				t.Errorf("%d calls were made under the cap", calls)
			}
		})
		t.Run(name+"/full at the stop", func(t *testing.T) {
			s := newServer(t, name)
			p := s.start(s.command())
			s.m.fill()
			s.wantCall(doorKey, "1", "200")
			p.interrupt()
			p.await("it stops listening", func() bool { return !s.listens() })
			p.interrupt()
			p.exits(3, "records of 1 requests could not be stored", "free some space")
		})
		for _, twice := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/Ctrl-C, twice ", twice), func(t *testing.T) {
				s := newServer(t, name)
				p, reply := s.start(s.command()), make(chan string, 1)
				go func() { reply <- s.call(doorKey, "2") }()
				p.await("the call arrives", func() bool { return closed(s.m.reached) })
				p.interrupt()
				p.await("it stops listening", func() bool { return !s.listens() })
				if twice {
					p.interrupt()
				} else {
					s.m.release()
				}
				p.exits(0)
				if got := <-reply; strings.HasPrefix(got, "200") == twice || s.recorded() != 1 {
					t.Errorf("the reply is %q, and %d requests are recorded", got, s.recorded())
				}
			})
		}
	}
}

func TestAWorkerGoesOnOnceThereIsRoom(t *testing.T) {
	s, jobs := newServer(t, "llm-kit-server"), works[0]
	jobs.files(s.m)
	p := s.start(s.command())
	s.m.Run("jobs", "run", "jobs.yaml", "--run-id", "r", "--submit").Exits(0)
	p.await("the second call arrives", func() bool { return closed(s.m.reached) })
	free := s.m.fill()
	s.m.release()
	p.awaitText("free some space")
	free()
	var run struct{ Status, Reason string }
	p.await("the run comes to rest", func() bool {
		s.m.Run("runs", "show", "r").Exits(0).JSON(&run)
		return run.Status == "completed" || run.Status == "waiting"
	})
	p.interrupt()
	if p.exits(0); run.Status != "completed" || s.m.timesAsked("1") != 1 || s.m.timesAsked("2") > 2 {
		t.Errorf("the run is %+v, after the calls %v", run, s.m.asked)
	}
}
