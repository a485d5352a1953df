package manual

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// TestPagesRun follows each page as a reader would, in an empty project and home.
// The pages take turns, since their servers want the same ports.
func TestPagesRun(t *testing.T) {
	services := standIn(t)
	for _, p := range pages() {
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			env, files := newReader(t, slices.Concat(services, programsFor(t, p))), filesOf(t, p)
			for _, f := range slices.Backward(files) { // Of two with one name, the first stays.
				must(0, write(pathOf(env, f), f.whole))
			}
			if out, err := runShell(t, env, p); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
			for _, f := range files {
				if err := load(env, f.kind, f.whole); err != nil {
					t.Errorf("%s, as %s: %v", f, f.kind.Name, err)
				}
			}
			for _, b := range p.blocksOf("go") {
				if isProgram(b) {
					runProgram(t, env, b)
				}
			}
		})
	}
}

func TestAFailingCommandFailsItsPage(t *testing.T) {
	services := standIn(t)
	for _, command := range []string{"llm-kit jobs run absent.yaml", "llm-kit jobs run | cat", "x=$(llm-kit nope)", "curl http://127.0.0.1:11434/absent"} {
		p := parsePage("planted.md", []byte("Text.\n\n```sh\ntrue\n"+command+"\ntrue\n```\n"))
		if out, err := runShell(t, newReader(t, services), p); err == nil || !strings.Contains(out, "planted.md:5: ") {
			t.Errorf("%s: got %v, want a failure at line 5:\n%s", command, err, out)
		}
	}
}

func newReader(t *testing.T, services []string) kit.Env {
	t.Helper()
	env := kit.Env{Dir: filepath.Join(t.TempDir(), "project"), Vars: must(testenv.SuiteEnv(t.TempDir()))}
	must(0, os.Mkdir(env.Dir, 0o750))
	env.Vars = slices.Concat(env.Vars, []string{
		"PATH=" + filepath.Dir(testenv.Binary(t, "llm-kit")) + ":" + env.Get("PATH"), "CHECKOUT=" + inCheckout(), "USER=reader",
		"GOPROXY=off", "GOSUMDB=off", "DOCKER_HOST=unix://" + filepath.Join(env.Dir, "none.sock"),
	}, services)
	return env
}

// pathOf is the path in a file's opening comment, or else the usual one of its kind.
func pathOf(env kit.Env, f file) string {
	if named := regexp.MustCompile(`^# (\S+\.ya?ml)\n`).FindStringSubmatch(f.whole); named != nil {
		return env.Abs(env.Dir, named[1])
	}
	return usualPath(env, f.kind)
}

// runShell runs a page's blocks as one script, in which each keeps its line number.
func runShell(t *testing.T, env kit.Env, p page) (output string, err error) {
	t.Helper()
	script := "source " + inCheckout("test", "manual", "testdata", "prelude.sh") + "\n"
	for _, b := range p.blocksOf("sh") {
		if strings.HasPrefix(b.text, "#!") {
			continue // The page's set-up makes it a job's check.
		}
		script += strings.Repeat("\n", b.line-1-strings.Count(script, "\n"))
		script += regexp.MustCompile(`\b(RUN|ID)\b`).ReplaceAllString(b.text, "$$($1)")
	}
	// The deadline only keeps a command that never ends from hanging the suite.
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	cmd := exec.CommandContext(ctx, "bash", "-c", script+"finally\n")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = env.Dir, append(slices.Clip(env.Vars), "PAGE="+p.path), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err = cmd.Run(); cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // The page's servers.
		clitest.Eventually(t, "the ports are free", func() bool { return isFree(t, "8700") && isFree(t, "4000") })
	}
	return string(must(os.ReadFile(log.Name()))), err
}

func isFree(t *testing.T, port string) bool {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+port)
	return err == nil && listener.Close() == nil
}

func runProgram(t *testing.T, env kit.Env, b block) {
	t.Helper()
	source, program := filepath.Join(t.TempDir(), "main.go"), filepath.Join(t.TempDir(), "main")
	must(0, write(source, b.text))
	build, run := exec.CommandContext(t.Context(), "go", "build", "-o", program, source), exec.CommandContext(t.Context(), program)
	build.Dir, run.Dir, run.Env = inCheckout("apps"), env.Dir, env.Vars
	for _, cmd := range []*exec.Cmd{build, run} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", b, err, out)
		}
	}
}
