//go:build linux

package sandbox_test

import (
	"errors"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/docker"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/sandbox/sandboxtest"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMissingEngine(t *testing.T) {
	for host, says := range map[string]string{
		"unix://" + t.TempDir() + "/absent.sock": "absent.sock",
		"tcp://127.0.0.1:1":                      "not a local socket",
	} {
		p := docker.New(docker.Config{Host: host})
		_, pinErr := p.Pin(t.Context(), "any")
		_, openErr := p.Open(t.Context(), sandbox.Spec{Image: "any", Dir: t.TempDir()})
		for _, err := range []error{pinErr, openErr} {
			if !errors.Is(err, sandbox.ErrNoEngine) || !strings.Contains(err.Error(), says) {
				t.Errorf("%s: error = %v, want ErrNoEngine that says %q", host, err, says)
			}
		}
	}
}

func TestDoctorFindsTheEngine(t *testing.T) {
	p, _ := provider(t)
	if found := kit.CheckContainers(t.Context(), p, route.Checkup{Timeout: time.Minute}); found.Verdict != kit.Fine {
		t.Errorf("got %+v", found)
	}
}

func TestMissingImage(t *testing.T) {
	p, _ := provider(t)
	for _, image := range []string{"absent:1", "Not A Name", "../info?", "../containers", "sha256:" + strings.Repeat("0", 64)} {
		if _, err := p.Pin(t.Context(), image); !errors.Is(err, sandbox.ErrNoImage) || !strings.Contains(err.Error(), image) {
			t.Errorf("Pin(%q) error = %v, want ErrNoImage with the name", image, err)
		}
	}
}

func TestImageIsPinnedByID(t *testing.T) {
	p, e := provider(t)
	ctx, dir := t.Context(), directory(t, "touch empty; tar -cf empty.tar empty")
	must(e.CLI(ctx, "tag", testenv.BusyboxImage, "moving"))
	id := must(p.Pin(ctx, "moving"))
	must(e.CLI(ctx, "import", filepath.Join(dir, "empty.tar"), "moving"))

	if _, err := p.Open(ctx, sandbox.Spec{Image: "moving", Dir: dir}); err == nil || !strings.Contains(err.Error(), "needs a /bin/sh") {
		t.Errorf("an image with no shell: error = %v", err)
	}
	if left := e.Containers(t, dir); len(left) > 0 {
		t.Errorf("containers are left: %s", left)
	}
	sandboxtest.Open(t, p, sandbox.Spec{Image: id, Dir: dir}).Prints(sh("echo pinned"), "pinned")
}

func TestImagesOwnSettingsGiveWay(t *testing.T) {
	p, e := provider(t)
	archive := testenv.Need(t, "LLM_KIT_TEST_IMAGE_BUSYBOX", "the BusyBox image")
	must(e.CLI(t.Context(), "import", "-c", `ENTRYPOINT ["false"]`, "-c", `CMD ["x"]`, "-c", "USER 7", "-c", "ENV HOME=/root KEPT=yes", archive, "wilful"))
	r := sandboxtest.Open(t, p, sandbox.Spec{Image: "wilful", Dir: directory(t, "true")})
	r.Prints(sh("echo $(id -u):$(id -g) $HOME $KEPT"), user+" /home/agent yes")
}

func TestEnginesSocketIsNeverMounted(t *testing.T) {
	p, e := provider(t)
	caches := map[string]string{"CACHE": filepath.Dir(strings.TrimPrefix(e.Host, "unix://"))}
	if _, err := p.Open(t.Context(), sandbox.Spec{Image: testenv.BusyboxImage, Dir: t.TempDir(), Caches: caches}); err == nil || !strings.Contains(err.Error(), "engine's socket") {
		t.Errorf("error = %v", err)
	}
}

func TestEnginesOwnFailureIsNoExitCode(t *testing.T) {
	r, _ := open(t, sandbox.Spec{Dir: directory(t, "mkdir -p .llm-kit/state/hidden")})
	if got, err := r.Run(t.Context(), sandbox.Command{Argv: []string{"true"}, Dir: ".llm-kit/state/hidden"}); !errors.Is(err, sandbox.ErrNotStarted) || !strings.Contains(err.Error(), "no such file") {
		t.Errorf("Run() = %+v, %v", got, err)
	}
}

// Suites that run a server in a container depend on this.
func TestTestEnginePublishesPortsOnLoopback(t *testing.T) {
	_, e := provider(t)
	id := must(e.CLI(t.Context(), "run", "--detach", "--publish", "127.0.0.1::7", testenv.BusyboxImage, "nc", "-ll", "-p", "7", "-e", "echo", "hello"))
	defer func() { must(e.CLI(t.Context(), "rm", "--force", id)) }()
	address := must(e.CLI(t.Context(), "port", id, "7"))
	clitest.Eventually(t, "the container's greeting", func() bool {
		conn := must(new(net.Dialer).DialContext(t.Context(), "tcp", address))
		defer conn.Close()
		said, _ := io.ReadAll(conn)
		return string(said) == "hello\n"
	})
}
