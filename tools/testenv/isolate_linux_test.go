package testenv

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// roleVar makes this test binary play one part of a test of Isolate.
const roleVar = "LLM_KIT_TEST_ROLE"

// selfInHome returns a command that runs the calling test again, not yet
// isolated, as a user who keeps everything in their home directory.
func selfInHome(t *testing.T, uid int) *exec.Cmd {
	t.Helper()
	if errNotIsolated != nil {
		missing(t, errNotIsolated.Error())
	}
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	in := func(rel string) string { return filepath.Join(home, rel) }
	writeFiles(t, home, map[string]string{
		".local/share/login.json":  "dummy",
		".local/bin/agent":         "",
		".cache/go-build/entry":    "",
		"src/checkout/go.work":     "go 1.26.0",
		"src/checkout/suite":       string(self),
		"src/shared/rows.csv":      "",
		"cpython/bin/python3":      "",
		"cpython/lib/os.py":        "",
		"venv/pyvenv.cfg":          "",
		"venv/bin/installed-entry": "",
	})
	if err := errors.Join(
		os.Symlink(in("cpython/bin/python3"), in("venv/bin/python")),
		os.Chmod(in("src/checkout/suite"), 0o755),
		os.Chmod(filepath.Dir(home), 0o755),
	); err != nil {
		t.Fatal(err)
	}

	test, _, _ := strings.Cut(t.Name(), "/")
	cmd := exec.CommandContext(t.Context(), in("src/checkout/suite"), "-test.v", "-test.run=^"+test+"$")
	cmd.Dir = in("src/checkout")
	cmd.Env = []string{
		roleVar + "=inside", "PATH=" + os.Getenv("PATH"), "HOME=" + home, "OPENAI_API_KEY=dummy",
		"LLM_KIT_TEST_PYTHON=" + in("venv/bin/python"), "LLM_KIT_TEST_AGENT=" + in(".local/bin/agent"),
		"LLM_KIT_TEST_UID=" + fmt.Sprint(uid), "LLM_KIT_TEST_OUTER_NET=" + netNamespace(t),
	}
	if uid != os.Geteuid() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}}
	}
	return cmd
}

func netNamespace(t *testing.T) string {
	t.Helper()
	id, err := os.Readlink("/proc/self/ns/net")
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func TestIsolate(t *testing.T) {
	if os.Getenv(roleVar) != "" {
		if errNotIsolated != nil {
			t.Skip(errNotIsolated)
		}
		t.Run("files", checkFiles)
		t.Run("network", checkNetwork)
		t.Run("identity", checkIdentity)
		return
	}
	users := map[string]int{"this user": os.Geteuid()}
	if os.Geteuid() == 0 {
		users["nobody"] = 65534
	}
	for name, uid := range users {
		t.Run(name, func(t *testing.T) {
			out, err := selfInHome(t, uid).CombinedOutput()
			if strings.Contains(string(out), "SKIP: TestIsolate") {
				missing(t, "needs user namespaces:\n"+string(out))
			}
			if err != nil || !strings.Contains(string(out), "PASS: TestIsolate/files") {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func checkFiles(t *testing.T) {
	home := os.Getenv("HOME")
	for _, rel := range []string{
		"src/checkout/go.work", "src/shared/rows.csv", ".cache/go-build/entry",
		".local/bin/agent", "venv/bin/python", "venv/bin/installed-entry", "cpython/lib/os.py",
	} {
		if _, err := os.Stat(filepath.Join(home, rel)); err != nil {
			t.Error(err)
		}
	}
	for _, path := range []string{home + "/.local/share/login.json", "../../.local/share/login.json"} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is not hidden: %v", path, err)
		}
	}
	account, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	const tmpfs = 0x01021994
	var stat syscall.Statfs_t
	if syscall.Statfs(account.HomeDir, &stat) == nil && stat.Type != tmpfs {
		t.Errorf("the account's home %s is not covered", account.HomeDir)
	}
}

func checkNetwork(t *testing.T) {
	if netNamespace(t) == os.Getenv("LLM_KIT_TEST_OUTER_NET") {
		t.Error("still in the caller's network namespace")
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Errorf("interface %s is up", i.Name)
		}
	}
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	resp, err := http.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
}

func checkIdentity(t *testing.T) {
	if os.Getenv("OPENAI_API_KEY") != "" {
		t.Error("a key was inherited")
	}
	if got, want := fmt.Sprint(os.Geteuid()), os.Getenv("LLM_KIT_TEST_UID"); got != want {
		t.Errorf("uid = %s, want %s", got, want)
	}
	status, err := os.ReadFile("/proc/self/status")
	if os.Geteuid() != 0 && !strings.Contains(string(status), "CapEff:\t0000000000000000") {
		t.Errorf("capabilities were kept (%v):\n%s", err, status)
	}
}

func TestIsolatePassesOnTheExitCode(t *testing.T) {
	if os.Getenv(roleVar) != "" {
		os.Exit(7)
	}
	cmd := selfInHome(t, os.Geteuid())
	if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("%v, want exit status 7\n%s", err, out)
	}
}

func TestIsolatedProcessEndsWithTheFirst(t *testing.T) {
	if os.Getenv(roleVar) != "" {
		fmt.Println("started")
		time.Sleep(10 * time.Second)
		fmt.Println("survived")
		return
	}
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		cmd := selfInHome(t, os.Geteuid())
		stdout, err := cmd.StdoutPipe()
		if err := errors.Join(err, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			switch lines.Text() {
			case "started":
				if err := cmd.Process.Signal(signal); err != nil {
					t.Error(err)
				}
			case "survived":
				t.Errorf("the isolated process outlived %v", signal)
			}
		}
		if cmd.Wait() == nil {
			t.Errorf("exit status 0 after %v", signal)
		}
	}
}
