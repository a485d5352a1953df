package overnight

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

type object = map[string]any

// snapshot is the part of a run's JSON that these tests read.
type snapshot struct {
	Run struct {
		ID, Status, Reason string
		Root               string            `json:"workspace_root"`
		Bases              map[string]string `json:"workspace_base_refs"`
	}
	Counts   map[string]int
	Jobs     []jobRow
	Attempts []struct {
		Job                         string `json:"job_id"`
		Endpoint, Status, Workspace string
		WorkspaceStatus             string `json:"workspace_status"`
		Acceptance                  *check
		Changes                     *struct{ Flags []string }
	}
	Interrupts []struct {
		ID, Kind   string
		Lapsed     bool
		Resolution *struct{ Outcome, By string }
	}
	Continuations []struct{ Disposition string }
}

type jobRow struct {
	ID, State, Answer, Error, Branch, Commit string
	Effective                                string `json:"effective_state"`
	Proof                                    *check
}

type check struct {
	Outcome, Stdout string
	ExitCode        *int `json:"exit_code"`
}

// rig is a project whose free model m answers from a script. Its job file and its
// store lie outside the project's directory.
type rig struct {
	*clitest.Project
	t      *testing.T
	server *modelserver.Server
	aside  string
}

func newRig(t *testing.T, script modelserver.Script) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, server: modelserver.Start(t, script), aside: t.TempDir()}
	// No test may find the machine's own engine.
	r.Project = clitest.New(t, "LLM_KIT_STORE="+filepath.Join(r.aside, "store.db"), "ASIDE="+r.aside, "DOCKER_HOST=unix://"+filepath.Join(r.aside, "none.sock"))
	r.Registry(clitest.Local("m", r.server.URL))
	return r
}

func (r *rig) withDocker(images ...string) *testenv.Engine {
	engine := testenv.Docker(r.t, append(images, testenv.BusyboxImage)...)
	r.Env = append(r.Env, "DOCKER_HOST="+engine.Host)
	return engine
}

// withCLIs makes the real Claude Code and Codex ask the scripted server.
func (r *rig) withCLIs() {
	claude, codex := testenv.Program(r.t, "LLM_KIT_TEST_CLAUDE", "Claude Code"), testenv.Program(r.t, "LLM_KIT_TEST_CODEX", "Codex")
	// The test's own directory has a name too long for the sockets that go in TMPDIR.
	tmp := must(os.MkdirTemp("", "cli"))(r.t)
	r.t.Cleanup(func() { _ = os.RemoveAll(tmp) })
	deadEnd := modelserver.Start(r.t, modelserver.Say("")).URL
	r.Env = append(r.Env, "LLM_KIT_CLAUDE_EXECUTABLE="+claude, "ANTHROPIC_BASE_URL="+r.server.URL, "ANTHROPIC_API_KEY=dummy-claude-key",
		must(r.server.Codex(r.aside, codex))(r.t), "CODEX_API_KEY=dummy-codex-key", "TMPDIR="+tmp, "HTTPS_PROXY="+deadEnd, "NO_PROXY=127.0.0.1")
}

// put writes a file aside, and returns its path.
func (r *rig) put(name, content string) string {
	path := filepath.Join(r.aside, name)
	ok(r.t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

// commit makes the project a repository, if need be, and commits these files.
func (r *rig) commit(files map[string]string) {
	r.t.Helper()
	for name, content := range files {
		r.Write(name, content)
	}
	r.Git("init", "--quiet", "--initial-branch=main")
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--message=Work")
}

// start runs a job file as the run "r".
func (r *rig) start(file string, flags ...string) clitest.Result {
	r.t.Helper()
	return r.Run(append([]string{"jobs", "run", r.put("jobs.yaml", file), "--run-id", "r"}, flags...)...)
}

// status returns the run "r", whose events must make a valid stream.
func (r *rig) status() (s snapshot) {
	r.t.Helper()
	r.Run("jobs", "status", "r").Exits(0).JSON(&s)
	r.events()
	return s
}

func (r *rig) events() []event.Event {
	r.t.Helper()
	events, err := event.ReadAll(strings.NewReader(r.Run("jobs", "events", "r").Exits(0).Stdout))
	ok(r.t, errors.Join(err, event.ValidateStream(events)))
	return events
}

// want fails the test unless the job is in this state and its error has the texts.
func (s snapshot) want(t *testing.T, id, state string, texts ...string) jobRow {
	t.Helper()
	job := s.Jobs[slices.IndexFunc(s.Jobs, func(j jobRow) bool { return j.ID == id })]
	if job.Effective != state {
		t.Errorf("%s is %s, want %s: %s", id, job.Effective, state, job.Error)
	}
	says(t, job.Error, texts...)
	return job
}

func says(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in: %.6000s", want, text)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// checkout fingerprints all of the user's repository but what a run adds to it:
// objects, its own branches and the records of its worktrees.
func (r *rig) checkout() map[string]string {
	r.t.Helper()
	files := map[string]string{}
	ok(r.t, filepath.WalkDir(r.Dir, func(path string, d fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, r.Dir+"/")
		if slices.Contains([]string{".git/objects", ".git/worktrees", ".git/refs/heads/llm-kit", ".git/logs/refs/heads/llm-kit"}, name) {
			return fs.SkipDir
		}
		if files[name] = ""; err == nil && !d.IsDir() {
			files[name] = fmt.Sprintf("%v %x", must(d.Info())(r.t).Mode(), sha256.Sum256(must(os.ReadFile(path))(r.t)))
		}
		return err
	}))
	return files
}

func (r *rig) wantCheckout(before map[string]string) {
	r.t.Helper()
	after := r.checkout()
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		was, existed := before[name]
		if is, exists := after[name]; was != is || existed != exists {
			r.t.Errorf("%s changed in the user's checkout", name)
		}
	}
}

// coder plays a model that is given "task NAME". It runs that task's shell script
// with whatever tool it has, and claims success. After a rejection it runs the
// script for "NAME again" instead.
func coder(scripts map[string]string) modelserver.Script {
	task := regexp.MustCompile(`task ([a-z0-9-]+)\.`)
	return func(req modelserver.Request) modelserver.Reply {
		name := string(task.FindSubmatch(req.Body)[1])
		if strings.Contains(string(req.Body), "was rejected, because") {
			name += " again"
		}
		script := scripts[name]
		switch {
		case script == "" || len(req.Results) > 0:
			return modelserver.Reply{Text: "Fixed, and all tests pass."}
		case req.Dialect == modelserver.Messages:
			return modelserver.CallTool("Bash", object{"command": script})
		case req.Dialect == modelserver.Responses:
			return modelserver.CallTool("exec_command", object{"cmd": script})
		}
		return modelserver.CallTool("run", object{"argv": []string{"sh", "-c", script}})
	}
}

// tasks returns a job file with one job for each name, under these defaults.
func tasks(defaults string, names ...string) string {
	var file strings.Builder
	fmt.Fprintf(&file, "max_parallel: 2\ndefaults: {%s}\njobs:\n", defaults)
	for _, name := range names {
		fmt.Fprintf(&file, "  - {id: %s, prompt: Do task %[1]s.}\n", name)
	}
	return file.String()
}

// adder is a project with a bug, and fix is the script that mends it.
var adder = map[string]string{
	"add.sh":            "echo $(($1 - $2))\n",
	"tests/add_test.sh": `[ "$(sh add.sh 2 3)" = 5 ] || { echo "2 + 3 is not $(sh add.sh 2 3)"; exit 1; }` + "\n",
	"check.sh":          "for t in tests/*_test.sh; do sh $t || exit; done\n",
	".gitignore":        "deps/\n*.local\n",
}

const (
	fix = "sed -i 's/ - / + /' add.sh"
	// onHost and inDocker are the defaults of jobs that our own loop does.
	isolated = "models: [m], tools: workspace, workspace: {isolate: true}, "
	onHost   = isolated + "sandbox: host, "
	inDocker = isolated + "sandbox: {image: " + testenv.BusyboxImage + "}, "
	proved   = "prove: true, contract: sh check.sh"
)
