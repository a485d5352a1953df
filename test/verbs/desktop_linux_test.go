package verbs_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestCredentialInTheKeychain(t *testing.T) {
	keyring := testenv.Program(t, "LLM_KIT_TEST_KEYRING", "GNOME Keyring")
	p := newUser(t)
	p.Registry(keyedServer(t, "key_ref: 'keychain:acme'"))
	wantNoKey(t, p.Pipe(goodKey, "credential", "set", "keychain:acme").Exits(1, "use an env:NAME reference"))

	bus := "unix:abstract=" + p.Dir // The tests have a network namespace of their own.
	p.Env = append(p.Env, "DBUS_SESSION_BUS_ADDRESS="+bus, "DBUS_SYSTEM_BUS_ADDRESS=unix:path="+p.Path("no-bus"))
	start := func(program string, args ...string) io.Reader {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = p.Env
		cmd.Stdin = strings.NewReader("test password")
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() })
		return out
	}
	config := p.Write("bus.conf", `<busconfig><listen>`+bus+`</listen>
		<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>`)
	if _, err := bufio.NewReader(start("dbus-daemon", "--nofork", "--print-address", "--config-file="+config)).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	start(keyring, "--foreground", "--unlock", "--components=secrets")
	clitest.Eventually(t, "the keyring takes the key", func() bool { return p.Pipe(goodKey, "credential", "set", "keychain:acme").Code == 0 })

	want(t, p.Run("account", "status", "--endpoint", "acme").Exits(0).Stdout, "source=keychain", "state=ok")
	p.Run("credential", "delete", "keychain:acme").Exits(0)
	p.Run("ask", "-m", "acme", "hi").Exits(2, "credential set keychain:acme")
}

// terminal is a command that runs on a pseudo-terminal.
type terminal struct {
	*os.File
	cmd *exec.Cmd
}

func onTerminal(t *testing.T, p *clitest.Project, args ...string) terminal {
	t.Helper()
	cmd := p.Command(args...)
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return terminal{file, cmd}
}

func (term terminal) echoes() bool {
	state, err := unix.IoctlGetTermios(int(term.Fd()), unix.TCGETS)
	return err == nil && state.Lflag&unix.ECHO != 0
}

// finish returns all that was shown, and the exit code.
func (term terminal) finish() (string, int) {
	shown, _ := io.ReadAll(term) // Linux reports the end as an error.
	_ = term.cmd.Wait()
	return string(shown), term.cmd.ProcessState.ExitCode()
}

func TestPromptHidesTheKey(t *testing.T) {
	for typed, code := range map[string]int{goodKey + "\r": 0, goodKey + "\x03": 130} {
		p := newUser(t)
		term := onTerminal(t, p, "credential", "set", "env:ACME_KEY")
		clitest.Eventually(t, "the echo is off", func() bool { return !term.echoes() })
		if _, err := term.WriteString(typed); err != nil {
			t.Fatal(err)
		}
		shown, got := term.finish()
		stored, _ := os.ReadFile(p.Path(keysFile))
		if got != code || strings.Contains(shown, goodKey) || !term.echoes() || strings.Contains(string(stored), goodKey) != (code == 0) {
			t.Errorf("typed %q: exit %d, echo %t, stored %q, shown %q", typed, got, term.echoes(), stored, shown)
		}
	}
}

func TestDoctorOnATerminal(t *testing.T) {
	testenv.Program(t, "LLM_KIT_TEST_CLAUDE", "isolation, for the doctor to look for local servers in")
	shown, code := onTerminal(t, newUser(t), "doctor").finish()
	if code != 1 || !strings.Contains(shown, "→ llm-kit credential set env:NAME") {
		t.Errorf("exit %d, shown:\n%s", code, shown)
	}
}

func TestTerminalGetsNoJSON(t *testing.T) {
	p := newUser(t, "ACME_KEY="+goodKey)
	p.Registry(keyedServer(t, "key_env: ACME_KEY"))
	for args, says := range map[string]string{
		"consent show":                          "llm-kit consent set --metered on",
		"models endpoints":                      "gpt-6-luna",
		"models describe --caller process acme": "usable, default",
		"account status --endpoint acme":        "KEY FROM",
		"provider probe":                        "models listed: 2",
		"version":                               "source mode",
	} {
		if shown, code := onTerminal(t, p, strings.Fields(args)...).finish(); code != 0 || !strings.Contains(shown, says) || strings.Contains(shown, "{") {
			t.Errorf("%s: exit %d, shown:\n%s", args, code, shown)
		}
	}
}
