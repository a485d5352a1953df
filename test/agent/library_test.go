package agent

import (
	"bufio"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

const modulePrefix = "github.com/llm-kit-go/llm-kit/"

// compile builds the package in dir, and returns the program.
func compile(t *testing.T, dir string, env ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it compiles a program")
	}
	program := filepath.Join(t.TempDir(), "program.exe")
	cmd := exec.CommandContext(t.Context(), "go", "build", "-o", program, ".")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return program
}

// outside builds a program in a module of its own, with no workspace. Its sums
// and versions are those of apps/kit, as the suite cannot reach a module proxy.
func outside(t *testing.T, source string) string {
	t.Helper()
	root, dir := must(testenv.Root())(t), t.TempDir()
	kit := filepath.Join(root, "apps", "kit")
	mod := strings.Replace(string(must(os.ReadFile(filepath.Join(kit, "go.mod")))(t)), modulePrefix+"apps/kit", "example.com/app", 1)
	mod = regexp.MustCompile(`=> \.\S*`).ReplaceAllStringFunc(mod, func(path string) string { return fmt.Sprintf("=> %q", filepath.Join(kit, path[3:])) })
	mod += fmt.Sprintf("\nrequire %[1]sapps/kit v0.0.0\n\nreplace %[1]sapps/kit => %[2]q\n", modulePrefix, kit)
	for name, text := range map[string]string{"go.mod": mod, "go.sum": string(must(os.ReadFile(filepath.Join(kit, "go.sum")))(t)), "main.go": source} {
		ok(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return compile(t, dir, "GOWORK=off", "GOFLAGS=-mod=mod", "GOPROXY=off")
}

func thirdParty(t *testing.T, program string) (modules []string) {
	t.Helper()
	heavy := regexp.MustCompile(`(?i)go\.uber\.org|pgx|sqlite|docker|moby|modelcontextprotocol|/mcp`)
	for _, dep := range must(buildinfo.ReadFile(program))(t).Deps {
		if heavy.MatchString(dep.Path) {
			t.Errorf("the program links %s", dep.Path)
		}
		if !strings.HasPrefix(dep.Path, modulePrefix) {
			modules = append(modules, dep.Path)
		}
	}
	t.Logf("%d third-party modules: %s", len(modules), modules)
	return modules
}

func example(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(must(testenv.Root())(t), "apps", "examples", name)
}

// command returns an example's program, with its own config and a scripted model.
func command(t *testing.T, program, name string, script modelserver.Script) func(args ...string) *exec.Cmd {
	t.Helper()
	p := clitest.New(t)
	registry := p.Write("models.yaml", "default: m\nmodels:\n  "+clitest.Priced("m", modelserver.Start(t, script).URL, "1", "2"))
	return func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = p.Dir, testenv.Env(t, "MODEL_ENDPOINTS_REGISTRY="+registry, "LLM_CONFIG_PATH="+filepath.Join(example(t, name), "llm_config.yaml"))
		return cmd
	}
}

// calling calls a tool, and then repeats its result.
func calling(name string, arguments any) modelserver.Script {
	return func(req modelserver.Request) modelserver.Reply {
		if len(req.Results) == 0 {
			return modelserver.CallTool(name, arguments)
		}
		return modelserver.Reply{Text: req.Results[0].Text}
	}
}

func TestTheManualsProgramBuildsOutsideWithFewModules(t *testing.T) {
	t.Parallel()
	manual := string(must(os.ReadFile(filepath.Join(must(testenv.Root())(t), "docs", "agents.md")))(t))
	source := regexp.MustCompile("(?s)```go\r?\n(package main.*?)```").FindStringSubmatch(manual)[1]
	server := modelserver.Start(t, calling("weather", map[string]string{"city": "Oslo"}))
	program := outside(t, strings.Replace(source, "http://localhost:11434", server.URL, 1))
	if n := len(thirdParty(t, program)); n == 0 || n > 15 {
		t.Errorf("it links %d third-party modules, want 1 to 15", n)
	}
	cmd := exec.CommandContext(t.Context(), program)
	cmd.Env = testenv.Env(t)
	equal(t, "output", string(must(cmd.Output())(t)), "Sunny in Oslo\n")
}

func TestHelloBuildsOutsideWithNoHeavyModule(t *testing.T) {
	t.Parallel()
	program := outside(t, string(must(os.ReadFile(filepath.Join(example(t, "hello"), "main.go")))(t)))
	contains(t, thirdParty(t, program), "yaml.v3")
	equal(t, "output", string(must(command(t, program, "hello", adder)("hi", "there").Output())(t)), "You said: hi there\n")
}

func TestCalculateExample(t *testing.T) {
	t.Parallel()
	program := compile(t, example(t, "calculate"))
	for expression, want := range map[string]string{"-(2 + 3) * 4 / 3": "-6.66667", "1/0": "divides by zero", "os.Exit(1)": "use only numbers"} {
		run := command(t, program, "calculate", calling("calculate", map[string]string{"expression": expression}))
		contains(t, string(must(run("Work it out.").Output())(t)), want)
	}
}

func TestServiceExampleKeepsAnApprovalOverARestart(t *testing.T) {
	t.Parallel()
	service := command(t, compile(t, example(t, "service")), "service", calling("refund", map[string]int{"order": 7, "cents": 2000}))
	refunds := 0
	// post starts the service, sends it one request and kills it.
	post := func(path, body string, status int) (res agent.Result) {
		var logged strings.Builder
		cmd := service("-port", "0")
		cmd.Stderr = &logged
		stdout := must(cmd.StdoutPipe())(t)
		ok(t, cmd.Start())
		url := strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n'))(t))
		resp, err := http.Post(url+path, "application/json", strings.NewReader(body))
		ok(t, err)
		defer resp.Body.Close()
		text := must(io.ReadAll(resp.Body))(t)
		_, _ = cmd.Process.Kill(), cmd.Wait()
		refunds += strings.Count(logged.String(), "refunded 2000 cents")
		if equal(t, "status of "+string(text), resp.StatusCode, status); status == http.StatusOK {
			ok(t, json.Unmarshal(text, &res))
		}
		return res
	}
	waiting := post("/sessions/ann/messages", `{"text":"Refund order 7."}`, http.StatusOK)
	if waiting.Stop != agent.Waiting || refunds != 0 {
		t.Fatalf("stopped as %s after %d refunds", waiting.Stop, refunds)
	}
	approval := "/sessions/ann/approvals/" + waiting.Approvals[0].ID
	post(approval, `{"approved":true}`, http.StatusBadRequest)
	post(approval, ``, http.StatusBadRequest)
	for range 2 {
		equal(t, "answer", post(approval, `{"approve":true}`, http.StatusOK).Text, "refunded")
	}
	post(approval, `{"approve":false}`, http.StatusConflict)
	equal(t, "refunds", refunds, 1)
}

func TestServiceExampleKeepsItsSetUpFromItsClients(t *testing.T) {
	t.Parallel()
	refusing := modelserver.Sequence(modelserver.Reply{Status: http.StatusNotFound})
	cmd := command(t, compile(t, example(t, "service")), "service", refusing)("-port", "0")
	var logged strings.Builder
	cmd.Stderr = &logged
	stdout := must(cmd.StdoutPipe())(t)
	ok(t, cmd.Start())
	url := strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n'))(t))
	resp, err := http.Post(url+"/sessions/ann/messages", "application/json", strings.NewReader(`{"text":"Hello"}`))
	ok(t, err)
	defer resp.Body.Close()
	text := string(must(io.ReadAll(resp.Body))(t))
	_, _ = cmd.Process.Kill(), cmd.Wait()
	if resp.StatusCode != http.StatusBadGateway || strings.Contains(text, "base_url") || !strings.Contains(logged.String(), "base_url") {
		t.Errorf("the client got %d %q, and the log %q", resp.StatusCode, text, &logged)
	}
}
