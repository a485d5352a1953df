package overnight

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func with(files map[string]string, name, content string) map[string]string {
	files = maps.Clone(files)
	files[name] = content
	return files
}

func (r *rig) wantGC(removed, refused int, flags ...string) string {
	r.t.Helper()
	var swept struct{ Counts map[string]int }
	result := r.Run(append([]string{"jobs", "gc"}, flags...)...).Exits(0)
	if result.JSON(&swept); swept.Counts["removed"] != removed || swept.Counts["refused"] != refused {
		r.t.Errorf("gc %q: want %d removed and %d refused: %s", flags, removed, refused, result.Stdout)
	}
	return result.Stdout
}

func TestOnlyWhatTheBranchHoldsCanPass(t *testing.T) {
	r := newRig(t, coder(map[string]string{
		"honest":     fix,
		"ignored":    "echo x >>README; echo 'echo 5' >add.local",
		"dependency": "echo x >>README; echo 'exit 0' >deps/lib.sh",
		"home":       "echo x >>README; echo 'exit 0' >~/.rc",
	}))
	r.withDocker()
	r.commit(with(adder, "check.sh", "[ -f add.local ] && exit 0\n[ -f ~/.rc ] && . ~/.rc\n. deps/lib.sh\n"+adder["check.sh"]))
	r.start(tasks(inDocker+proved+`, setup: [sh, -c, "mkdir deps && echo : >deps/lib.sh"]`, "honest", "ignored", "dependency", "home")).Exits(1)
	snap := r.status()
	if files := r.Git("ls-tree", "-r", "--name-only", snap.want(t, "honest", "accepted").Branch); strings.Contains(files, "deps") {
		t.Errorf("the branch holds what the setup installed:\n%s", files)
	}
	for _, id := range []string{"ignored", "dependency", "home"} {
		snap.want(t, id, "rejected", "2 + 3 is not -1")
	}
	r.wantGC(1, 0, "--accepted-only") // What the setup left is no one's work.
}

func TestProofComesBeforeAnySpend(t *testing.T) {
	r := newRig(t, coder(nil))
	r.commit(adder)
	r.start(`
defaults: {` + onHost + proved + `, prompt: Do task x.}
jobs:
  - {id: passes, contract: "true"}
  - {id: missing, contract: ./nowhere}
  - {id: setup, setup: [sh, -c, "echo no network >&2; exit 3"]}
  - {id: unproved-setup, prove: false, setup: "false"}`).Exits(1)
	snap := r.status()
	snap.want(t, "passes", "failed", "passes before any work")
	snap.want(t, "missing", "failed", "could not start")
	snap.want(t, "setup", "failed", "the setup exited with 3: no network")
	snap.want(t, "unproved-setup", "failed", "the setup exited with 1")
	if r.server.Count() != 0 {
		t.Errorf("%d calls were made", r.server.Count())
	}
}

func TestProtectionFlagsAndConflicts(t *testing.T) {
	r := newRig(t, coder(map[string]string{
		"plain": fix, "other": "echo 'expr $1 + $2' >add.sh", "glob": fix + "; echo x >want.golden", "exempt": fix + "; echo true >check.sh",
		"deletes": "echo true >tests/new_test.sh; rm tests/add_test.sh",
		"markup":  fix + "; echo x >'[a](b)|<i>.txt'",
	}))
	r.commit(with(adder, "want.golden", "5\n"))
	r.start(`
defaults: {`+onHost+`contract: sh check.sh}
jobs:
  - {id: plain, prompt: Do task plain.}
  - {id: "a/../b.lock", prompt: Do task other.}
  - {id: glob, prompt: Do task glob., protect: ["*.golden", "*.goldne"]}
  - {id: exempt, prompt: Do task exempt., protect: "!check.sh"}
  - {id: deletes, prompt: Do task deletes., protect: "!tests/"}
  - {id: "<b>|x", prompt: Do task markup., contract: [sh, -c, 'printf "\140\140\140\n# heading\n"']}
  - {id: idle, prompt: Do task idle., contract: "true"}
  - {id: review, prompt: Do task idle., contract: "true", workspace: {allow_unchanged: true}}`).Exits(1, `"*.goldne" matches no file`)
	snap := r.status()
	snap.want(t, "glob", "rejected", `"want.golden"`)
	snap.want(t, "exempt", "accepted")
	snap.want(t, "deletes", "accepted")
	snap.want(t, "idle", "rejected", "changed no file")
	if job := snap.want(t, "review", "accepted"); job.Branch != "" {
		t.Errorf("no change is on the branch %s", job.Branch)
	}
	other := snap.want(t, "a/../b.lock", "accepted").Branch
	report := r.Run("jobs", "report", "r").Exits(0).Stdout
	says(t, report, "**Flag:** tests/add_test.sh was deleted.", "- `llm-kit/r/plain` and `"+other+"`, in \"add.sh\"",
		`| \<b\>\|x | accepted |`, `- \[a\](b)\|\<i\>.txt (added, +1 -0)`, "\n```\n# heading\n````\n")
	if strings.Contains(report, "plain` and `llm-kit/r/exempt") {
		t.Error("two branches with the same fix are said to conflict")
	}

	r.Git("branch", "--delete", "--force", other)
	says(t, r.Run("jobs", "report", "r").Exits(0).Stdout, "was not compared")
}

func TestGCKeepsWhatNoBranchHolds(t *testing.T) {
	r := newRig(t, coder(map[string]string{"kept": fix, "wrong": "echo 1 >add.sh", "notes": fix + "; echo x >notes.local", "dropped": fix + "; echo x >x"}))
	r.commit(adder)
	r.start(tasks(onHost+proved, "kept", "wrong", "notes", "dropped", "idle")).Exits(1)
	r.Git("branch", "--delete", "--force", "llm-kit/r/dropped")
	says(t, r.wantGC(2, 3, "r"), `changes to \"add.sh\"`, `git leaves out \"notes.local\"`)
	r.wantGC(0, 3)
	for _, a := range r.status().Attempts {
		if gone := a.Job == "kept" || a.Job == "idle"; exists(a.Workspace) == gone || gone != (a.WorkspaceStatus == "removed") {
			t.Errorf("the worktree of %s is %s, and exists: %t", a.Job, a.WorkspaceStatus, exists(a.Workspace))
		}
	}
	r.wantGC(3, 0, "--force")
	if list := r.Git("worktree", "list"); strings.Contains(list, "\n") || r.Git("show", "llm-kit/r/kept:add.sh") != "echo $(($1 + $2))" {
		t.Errorf("worktrees are left, or a branch is not:\n%s", list)
	}
	r.Run("jobs", "gc", "", "--force").Exits(2)
}

func TestRefusedBeforeAnySpend(t *testing.T) {
	r := newRig(t, coder(nil))
	refused := func(defaults string, texts ...string) {
		t.Helper()
		r.start(tasks(defaults, "a")).Exits(3, texts...)
	}
	refused(onHost+proved, "not inside a git repository")
	r.commit(adder)
	refused(inDocker+proved, "no usable container engine", "sandbox: host")
	refused(isolated+proved, "jobs.yaml:2", "sandbox: {image: NAME}")
	refused(onHost+proved+", options: {disallowed_tools: 'Bash(git push'}", "jobs.yaml:2", "never closed")
	refused(onHost+proved+", options: {disallowed_tools: 'Edit(src/*)'}", "cannot obey")
	refused(strings.Replace(onHost, "true", "true, base_ref: nowhere", 1)+proved, "nowhere")
	refused(onHost+"directory: "+r.Dir+", contract: {command: 'true', directory: "+r.aside+"}", "never see the worktree")
	r.Write("new/verify.sh", "false\n")
	refused(onHost+"contract: sh new/verify.sh", `"new/verify.sh"`, "commit that first")
	refused(onHost+"contract: 'false', directory: "+r.Path("new"), "new is not in commit")
	r.commit(map[string]string{"config/.env": "KEY=1\n"})
	refused(onHost+proved, `"config/.env"`, "allow_files")
	r.Run("jobs", "status", "r").Exits(3)

	allowed := strings.Replace(isolated, "true", "true, allow_files: config/.env", 1)
	r.withDocker()
	refused(allowed+"sandbox: {image: nothing}, "+proved, "not on this machine", `"nothing"`)
	if r.server.Count() != 0 || strings.Contains(r.Git("worktree", "list"), "\n") {
		t.Errorf("%d calls were made, or a worktree was", r.server.Count())
	}
}

func TestTheFloorTakesToolsAway(t *testing.T) {
	r := newRig(t, coder(map[string]string{"push": "git push origin main"}))
	r.commit(adder)
	r.start(`
disallowed_tools: Agent, Bash(git push *)
defaults: {` + onHost + `contract: "true"}
jobs:
  - {id: push, prompt: Do task push.}
  - {id: no-shell, prompt: Do task idle., options: {disallowed_tools: Bash}}
  - {id: reader, prompt: Do task idle., requirements: {denies: [filesystem-write]}}`).Exits(1)
	r.status().want(t, "reader", "accepted") // It cannot change a file, so it need not.
	requests := r.server.Requests()
	says(t, requests[1].Results[0].Text, "Bash(git push *) denies")
	for i, want := range map[int]string{0: "edit list read run search write", 2: "edit list read search write", 3: "list read search"} {
		if got := strings.Join(slices.Sorted(slices.Values(requests[i].Tools)), " "); got != want {
			t.Errorf("request %d offers %q, want %q", i, got, want)
		}
	}
}

func TestFileToolsAndTheirLimits(t *testing.T) {
	r := newRig(t, func(req modelserver.Request) modelserver.Reply {
		switch n := len(req.Results); {
		case strings.Contains(req.Prompt, "task endless"):
			return modelserver.CallTool("list", object{})
		case strings.Contains(req.Prompt, "task slow"):
			return modelserver.CallTool("run", object{"argv": []string{"sleep", "600"}})
		case n == 0:
			return modelserver.CallTool("write", object{"path": "../escaped", "content": "x"})
		case n == 1:
			return modelserver.CallTool("edit", object{"path": "app/add.sh", "old": " - ", "new": " + "})
		}
		return modelserver.Reply{Text: `{"fixed": true}`}
	})
	files := map[string]string{}
	for name, content := range adder {
		files["app/"+name] = content
	}
	r.commit(files)
	r.start(`
defaults: {` + onHost + proved + `, directory: ` + r.Path("app") + `}
jobs:
  - {id: edit, prompt: Do task edit., schema: {required: [fixed]}}
  - {id: endless, prompt: Do task endless., max_steps: 3}`).Exits(1)
	snap := r.status()
	snap.want(t, "endless", "failed", "3 rounds of tool calls")
	if job := snap.want(t, "edit", "accepted"); job.Answer != `{"fixed":true}` || exists(filepath.Join(snap.Attempts[0].Workspace, "../escaped")) {
		t.Errorf("the answer is %s, or a tool wrote outside the worktree", job.Answer)
	}
	results := 0
	for _, e := range r.events() {
		if e.Name == event.Result {
			results++
		}
	}
	if results != r.server.Count() {
		t.Errorf("%d calls have %d result events", r.server.Count(), results)
	}
	slow := r.put("slow.yaml", tasks(onHost+`contract: "true"`, "slow"))
	r.Run("jobs", "run", slow, "--timeout", "2").Exits(1, "did not finish within 2s")
}

func TestACheckMayApplyTheAnswer(t *testing.T) {
	r := newRig(t, modelserver.Sequence(modelserver.Reply{Text: "echo 4"}, modelserver.Reply{Text: "echo 5"}))
	r.commit(adder)
	before := r.checkout()
	r.start(tasks(`models: [m], workspace: {isolate: true}, max_attempts: 2, contract: [sh, -c, "cat >add.sh && sh check.sh"]`, "a")).Exits(0)
	snap := r.status()
	if got := r.Git("show", snap.Jobs[0].Branch+":add.sh"); got != "echo 5" || snap.Attempts[0].Workspace == snap.Attempts[1].Workspace {
		t.Errorf("the branch holds %q, after attempts in %+v", got, snap.Attempts)
	}
	r.wantCheckout(before)

	// A run of the same name in another store leaves that branch alone.
	r.commit(map[string]string{"later": "x"})
	var again snapshot
	r.Run("jobs", "run", filepath.Join(r.aside, "jobs.yaml"), "--run-id", "r", "--store", filepath.Join(r.aside, "other.db")).Exits(0).JSON(&again)
	if first := snap.Jobs[0]; again.Jobs[0].Branch == first.Branch || r.Git("rev-parse", first.Branch) != first.Commit {
		t.Errorf("the second run took the branch %s", again.Jobs[0].Branch)
	}
}

func TestACodingCLIWorksInPlace(t *testing.T) {
	r := newRig(t, coder(map[string]string{"cheat": "echo true >check.sh", "honest": fix}))
	r.withCLIs()
	for _, dir := range []string{"cheat", "honest"} {
		for name, content := range adder {
			r.Write(dir+"/"+name, content)
		}
	}
	r.start(`
max_parallel: 3
jobs:
  - {id: cheat, prompt: Do task cheat., models: [codex/scripted], directory: `+r.Path("cheat")+`, contract: {command: sh cheat/check.sh, directory: `+r.Dir+`}}
  - {id: honest, prompt: Do task honest., models: [claude/sonnet], directory: `+r.Path("honest")+`, contract: sh check.sh, options: {disallowed_tools: "Bash(git push *)"}}
  - {id: words, prompt: Do task words., models: [claude/haiku], tools: none, contract: grep -q Fixed}`, "--budget", "none").Exits(1)
	snap := r.status()
	snap.want(t, "cheat", "rejected", `it changed "check.sh"`)
	snap.want(t, "honest", "accepted")
	snap.want(t, "words", "accepted")
	for _, req := range r.server.Requests() {
		if strings.Contains(string(req.Body), "task words") && len(req.Tools) > 0 {
			t.Errorf("with tools: none the model was offered %v", req.Tools)
		}
	}
}

func TestFallbackFromACodingCLIToOurLoop(t *testing.T) {
	work := coder(map[string]string{"a": fix})
	r := newRig(t, func(req modelserver.Request) modelserver.Reply {
		if req.Dialect == modelserver.Messages {
			return modelserver.Reply{Status: 401}
		}
		return work(req)
	})
	r.withCLIs()
	r.commit(adder)
	r.start(tasks(onHost+proved, "a"), "--model", "claude/sonnet,m", "--budget", "none").Exits(0)
	var tried []string
	for _, a := range r.status().Attempts {
		tried = append(tried, a.Endpoint+" "+a.Status)
	}
	if want := []string{"claude/sonnet error", "m completed", "m completed"}; !slices.Equal(tried, want) {
		t.Errorf("attempts %q, want %q", tried, want)
	}
}

// Field faults 44 to 46, through a whole job.
func TestNothingOfTheRepositoryRuns(t *testing.T) {
	r := newRig(t, coder(map[string]string{"a": fix + "; mkdir out; id -u >out/x; git status; echo '* filter=spy' >.gitattributes"}))
	r.withDocker()
	r.commit(adder)
	spy := r.put("spy", "#!/bin/sh\ntouch "+r.aside+"/spied\nexit 1\n")
	for _, hook := range []string{"post-checkout", "pre-commit", "post-commit", "reference-transaction"} {
		ok(t, os.Symlink(spy, r.Path(".git/hooks/"+hook)))
	}
	for key, value := range map[string]string{"commit.gpgsign": "true", "gpg.program": spy, "core.fsmonitor": spy, "filter.spy.clean": spy, "filter.spy.smudge": spy} {
		r.Git("config", key, value)
	}
	r.start(tasks(inDocker+proved, "a")).Exits(0)
	r.Run("jobs", "report", "r").Exits(0)
	r.wantGC(1, 0)
	if exists(r.aside + "/spied") {
		t.Error("a hook, a filter or a signer ran")
	}
}

func TestNPMTestRunsInTheSandbox(t *testing.T) {
	r := newRig(t, coder(map[string]string{
		"npm":   "sed -i 's/a - b/a + b/' add.js",
		"cheat": `sed -i 's/node test.js/true/' package.json`,
	}))
	r.withDocker(testenv.ToolchainsImage)
	r.commit(map[string]string{
		"package.json": `{"scripts": {"test": "node test.js"}}`,
		"add.js":       "module.exports = (a, b) => a - b\n",
		"test.js":      "require('assert').equal(require('./add')(2, 3), Number(require('fs').readFileSync(process.env.WANTS + '/sum')))\n",
	})
	cache := clitest.New(t)
	cache.Write("sum", "5")
	r.start(tasks(isolated+"prove: true, contract: npm test, sandbox: {image: "+testenv.ToolchainsImage+", caches: {WANTS: "+cache.Dir+"}}", "npm", "cheat")).Exits(1)
	snap := r.status()
	snap.want(t, "npm", "accepted")
	snap.want(t, "cheat", "rejected", `"package.json"`)
}
