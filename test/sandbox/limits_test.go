//go:build linux

package sandbox_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/git"
	"github.com/llm-kit-go/llm-kit/adapters/launcher"
	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// cgroup is a script that prints the first of some cgroup files that exists:
// versions 1 and 2 name them differently.
func cgroup(v1, v2 string) string {
	return fmt.Sprintf("{ cat /sys/fs/cgroup/%s 2>/dev/null || cat /sys/fs/cgroup/%s; }", v1, v2)
}

func TestRootHasNoPower(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "dummy")
	r, _ := open(t, sandbox.Spec{Dir: t.TempDir()})
	r.Prints(sh("id -u; touch mine /tmp/mine ~/mine"), "0")
	for _, path := range []string{"/new", "/bin/busybox", "/etc/hosts"} {
		fails(r, "touch "+path, "Read-only file system")
	}
	r.Prints(sh(`awk '/^(CapPrm|CapEff|CapBnd|NoNewPrivs|Seccomp):/ { printf "%s%d ", $1, $2 != 0 }' /proc/self/status`),
		"CapPrm:0 CapEff:0 CapBnd:0 NoNewPrivs:1 Seccomp:1")
	fails(r, "chown 1 mine", "Operation not permitted")
	fails(r, "mknod disk b 8 0", "Operation not permitted")
	fails(r, "kill -9 1", "Operation not permitted")
	r.Prints(sh(`echo "${OPENAI_API_KEY-unset}"`), "unset")
}

func TestDefaultLimits(t *testing.T) {
	r, _ := open(t, sandbox.Spec{})
	r.Prints(sh(cgroup("memory/memory.limit_in_bytes", "memory.max")+";"+cgroup("pids/pids.max", "pids.max")), "2147483648\n512")
}

func TestPIDLimit(t *testing.T) {
	r, _ := open(t, sandbox.Spec{Limits: sandbox.Limits{PIDs: 32}})
	const sleepers = "for i in $(seq %d); do sleep 999 & done"
	fails(r, fmt.Sprintf(sleepers, 40), "can't fork")
	// What each command left is killed and reaped, and so counts no longer.
	for range 4 {
		r.Prints(sh(fmt.Sprintf(sleepers, 10)), "")
	}
}

func TestMemoryLimit(t *testing.T) {
	r, _ := open(t, sandbox.Spec{Limits: sandbox.Limits{MemoryMB: 64}})
	const fill = "dd if=/dev/zero of=/dev/null count=1 bs="
	if got := r.Must(sh(fill + "200M")); got.ExitCode != 137 {
		t.Errorf("200 MB in 64: exit %d, want 137; stderr %q", got.ExitCode, got.Stderr.Text)
	}
	r.Prints(sh(fill+"20M"), "")
	fails(r, "dd if=/dev/zero of=/tmp/big bs=1M count=40", "No space left")
}

func TestCPULimit(t *testing.T) {
	r, _ := open(t, sandbox.Spec{Limits: sandbox.Limits{CPUs: 0.1}})
	r.Prints(sh(cgroup("cpu/cpu.cfs_quota_us", "cpu.max")+" | cut -d' ' -f1"), "10000")
	// This spins until the kernel says that it has held the container back.
	r.Prints(sh("until "+cgroup("cpu/cpu.stat", "cpu.stat")+" | grep -q 'nr_throttled [1-9]'; do :; done"), "")

	many, _ := open(t, sandbox.Spec{Limits: sandbox.Limits{CPUs: 4096}}) // More than the machine has.
	many.Prints(sh("true"), "")
}

func TestNetworkOnlyForTheCommandThatAsks(t *testing.T) {
	r, e := open(t, sandbox.Spec{})
	// The engine's bridge is in this suite's own network namespace.
	addresses := must(must(net.InterfaceByName("docker0")).Addrs())
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "module") }))
	server.Listener.Close()
	server.Listener = must(new(net.ListenConfig).Listen(t.Context(), "tcp", addresses[0].(*net.IPNet).IP.String()+":0"))
	server.Start()
	defer server.Close()

	fetch := "wget -qO ~/fetched " + server.URL
	fails(r, fetch, "Network is unreachable")
	setup := sh(fetch)
	setup.Network = true
	r.Prints(setup, "")
	r.Prints(sh("cat ~/fetched"), "module")
	fails(r, fetch, "Network is unreachable")
	if all := e.Containers(t, r.Spec.Dir); len(all) != 1 {
		t.Errorf("containers = %s, want only the warm one", all)
	}
}

func TestCachesAreReadOnly(t *testing.T) {
	r, _ := open(t, sandbox.Spec{Caches: map[string]string{"CACHE": directory(t, "echo module >m")}})
	r.Prints(sh(`cat "$CACHE/m"`), "module")
	fails(r, `echo poison >"$CACHE/m"`, "Read-only file system")
}

func TestCheckoutsGitAndRecordsAreGuarded(t *testing.T) {
	r, _ := open(t, sandbox.Spec{Dir: directory(t, "mkdir -p .git/hooks .llm-kit/state; echo prompts >.llm-kit/state/store.db")})
	fails(r, "touch .git/hooks/pre-commit", "Read-only file system")
	fails(r, "cat .llm-kit/state/store.db", "No such file")
	fails(r, "mv .llm-kit moved", "busy")
}

func TestProjectsKeysAreHidden(t *testing.T) {
	r, _ := open(t, sandbox.Spec{Dir: directory(t, "mkdir .llm-kit; echo KEY=dummy >.llm-kit/.env; echo plain >.llm-kit/models.yaml")})
	r.Prints(sh("cat .llm-kit/.env .llm-kit/models.yaml"), "plain")
	fails(r, "mv .llm-kit moved", "busy")
}

func TestSecretFilesAreHiddenExceptInACopy(t *testing.T) {
	dir := directory(t, "mkdir api; echo top >.env; echo nested >api/.env.local; echo linked >settings; ln -s ../settings api/.env; echo plain >.env.example")
	look := sh("cat .env api/.env.local api/.env settings .env.example | xargs")
	t.Run("in place", func(t *testing.T) {
		r, _ := open(t, sandbox.Spec{Dir: dir})
		r.Prints(look, "plain")
		fails(r, "mv .env moved", "busy")
	})
	t.Run("copy", func(t *testing.T) {
		r, _ := open(t, sandbox.Spec{Dir: dir, Copy: true})
		r.Prints(look, "top nested linked linked plain")
	})
}

func TestLinksInTheDirectoryAreNotMounted(t *testing.T) {
	outside := directory(t, "mkdir state; echo secret >key")
	r, _ := open(t, sandbox.Spec{Dir: directory(t, "ln -s "+outside+" .git; ln -s "+outside+" .llm-kit")})
	fails(r, "cat .git/key || cat .llm-kit/key", "No such file")
}

func TestFieldFault44FilesBelongToTheWorktreesOwner(t *testing.T) {
	r, _ := open(t, sandbox.Spec{})
	cmd := sh(`mkdir out; touch out/x ~/x; cat - "$ANSWER" >"$ASK"`)
	cmd.Stdin, cmd.Give, cmd.Collect = []byte("in "), map[string][]byte{"ANSWER": []byte("given")}, []string{"ASK"}
	if got := r.Must(cmd); string(got.Files["ASK"].Content) != "in given" {
		t.Errorf("result = %+v", got)
	}
	if got := onHost(t, r.Spec.Dir, "stat -c %u:%g out/x; setpriv --reuid 1234 --regid 5678 --clear-groups rm -r out; ls"); got != user {
		t.Errorf("the file's owner, and what they could not remove = %q", got)
	}
}

func TestFieldFault45GitRunsOnTheHost(t *testing.T) {
	ctx, checkout := t.Context(), t.TempDir()
	onHost(t, checkout, "git init -q; echo old >file; git add .; git -c user.name=t -c user.email=t@example.com commit -qm base")
	repo := must(git.New(git.Config{Launcher: launcher.Launcher{}, Env: testenv.Env(t)}).Open(ctx, checkout))
	w := workspace.Worktree{Dir: filepath.Join(t.TempDir(), "w"), Base: must(repo.Resolve(ctx, "HEAD"))}
	if err := repo.Add(ctx, w); err != nil {
		t.Fatal(err)
	}
	r, _ := open(t, sandbox.Spec{Dir: w.Dir, State: w.Scratch()})
	r.Prints(sh("echo new >file; touch ~/cache; test ! -e "+checkout), "")
	fails(r, "echo gitdir: evil >.git", "Read-only file system")
	fails(r, "rm -f .git", "busy")

	must(repo.Commit(ctx, workspace.Commit{Branch: "fix", Base: w.Base, Tree: must(repo.Snapshot(ctx, w)), Message: "Fix"}))
	if err := errors.Join(r.Close(), repo.Remove(ctx, w, workspace.Removal{})); err != nil {
		t.Fatal(err)
	}
	if got := onHost(t, checkout, "git show fix:file; cat file; ls -A "+filepath.Dir(w.Dir)); got != "new\nold" {
		t.Errorf("the branch, the checkout and what is left = %q", got)
	}
}

func TestOutputAtItsLimit(t *testing.T) {
	r, _ := open(t, sandbox.Spec{})
	for _, size := range []int{1 << 20, 1<<20 + 1} {
		got := r.Must(sh(fmt.Sprintf("say() { head -c %d /dev/zero; printf z; }; say; say >&2", size-1)))
		for _, out := range []process.Output{got.Stdout, got.Stderr} {
			if len(out.Text) != 1<<20 || !strings.HasSuffix(out.Text, "z") || out.Truncated != (size > 1<<20) {
				t.Errorf("of %d bytes, %d are kept, truncated %t", size, len(out.Text), out.Truncated)
			}
		}
	}
}

func TestCommandsAtTheirLimit(t *testing.T) {
	r, _ := open(t, sandbox.Spec{})
	for _, c := range []struct {
		char          string
		words, length int
		fits          bool
	}{{"x", 1, 128<<10 - 1, true}, {"x", 1, 128 << 10, false}, {"x", 1000, 1047, true}, {"x", 1000, 1048, false}, {"<", 1000, 1047, false}} {
		got, err := r.Sandbox.Run(t.Context(), sandbox.Command{Argv: append([]string{"true"}, slices.Repeat([]string{strings.Repeat(c.char, c.length)}, c.words)...)})
		if c.fits && (err != nil || got.ExitCode != 0) || !c.fits && (err == nil || !strings.Contains(err.Error(), "in a file")) {
			t.Errorf("%+v: exit %d, %.200s, %.200v", c, got.ExitCode, got.Stderr.Text, err)
		}
	}
}
