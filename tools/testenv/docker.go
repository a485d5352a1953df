package testenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// The images that .ci/services builds. The variable that names an image's
// archive is LLM_KIT_TEST_IMAGE_ and its last word.
const (
	// BusyboxImage has a shell and the usual small tools.
	BusyboxImage = "llm-kit-test/busybox"
	// ToolchainsImage has Go, Node.js and npm too. It takes seconds to load.
	ToolchainsImage = "llm-kit-test/toolchains"
)

// Engine is a Docker engine of this process's own. It shares this process's
// network, so a published port is on loopback. Nothing of it outlives the
// process, however that ends.
type Engine struct {
	// Host is the value for DOCKER_HOST.
	Host string

	dir      string
	cmd      *exec.Cmd
	lifeline io.Closer

	mu     sync.Mutex
	loaded map[string]bool
}

var shared struct {
	sync.Once
	engine *Engine
	err    error
}

// Docker returns the suite's engine, with the images loaded. The first call
// starts it, and [Main] stops it. It needs root, and skips as [Program] does.
func Docker(t testing.TB, images ...string) *Engine {
	t.Helper()
	Program(t, "LLM_KIT_TEST_DOCKERD", "a Docker engine")
	for _, image := range images {
		Need(t, archiveVar(image), "the image "+image)
	}
	if os.Geteuid() != 0 {
		missing(t, "needs root to start a Docker engine")
	}
	shared.Do(func() { shared.engine, shared.err = StartEngine(context.WithoutCancel(t.Context())) })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	if err := shared.engine.Load(t.Context(), images...); err != nil {
		t.Fatal(err)
	}
	return shared.engine
}

func stopSharedEngine() error {
	if shared.engine == nil {
		return nil
	}
	return shared.engine.Stop()
}

// engineScript runs the engine until its own input closes. It is in new mount
// and PID namespaces, so its storage and every container go when it does. The
// empty /run and /etc/docker keep it from finding the machine's own engine.
const engineScript = `
mount -t tmpfs none /run
mount -t tmpfs none /etc/docker
"$0" --host "$1" --data-root /run/docker-data --iptables=false --shutdown-timeout 1 &
read -r _ || kill $!
wait`

// StartEngine starts an engine for a program that has called [Isolate], such as
// a benchmark. Tests use [Docker].
func StartEngine(ctx context.Context) (*Engine, error) {
	dockerd := os.Getenv("LLM_KIT_TEST_DOCKERD")
	if dockerd == "" || !Restarted() {
		return nil, errors.New("a Docker engine needs LLM_KIT_TEST_DOCKERD, and isolation")
	}
	dir, err := os.MkdirTemp("", "engine-")
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	e := &Engine{Host: "unix://" + filepath.Join(dir, "docker.sock"), dir: dir, loaded: map[string]bool{}}
	e.cmd = exec.CommandContext(context.WithoutCancel(ctx), "setsid", "unshare", "--pid", "--fork", "--mount-proc",
		"docker-init", "--", "sh", "-ec", engineScript, dockerd, e.Host)
	e.cmd.Env, e.cmd.Stdout, e.cmd.Stderr = baseEnv(dir, dir), log, log
	if e.lifeline, err = e.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := e.cmd.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if _, err = e.CLI(ctx, "version"); err == nil {
			return e, nil
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			said, _ := os.ReadFile(log.Name())
			return nil, errors.Join(fmt.Errorf("the Docker engine did not come up: %w\n%s", err, said), e.Stop())
		}
	}
}

// Stop ends the engine and its containers.
func (e *Engine) Stop() error {
	return errors.Join(e.lifeline.Close(), e.cmd.Wait(), os.RemoveAll(e.dir))
}

// Load imports images, each once.
func (e *Engine) Load(ctx context.Context, images ...string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, image := range images {
		if e.loaded[image] {
			continue
		}
		if _, err := e.CLI(ctx, "import", os.Getenv(archiveVar(image)), image); err != nil {
			return err
		}
		e.loaded[image] = true
	}
	return nil
}

func archiveVar(image string) string {
	return "LLM_KIT_TEST_IMAGE_" + strings.ToUpper(filepath.Base(image))
}

// CLI runs the docker command on this engine, and returns what it printed.
func (e *Engine) CLI(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "docker", append([]string{"--host", e.Host}, args...)...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = baseEnv(e.dir, e.dir), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("docker %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// Containers returns the names of the sandbox containers, running or not, that
// work on dir or on a directory under it.
func (e *Engine) Containers(t testing.TB, dir string) []string {
	t.Helper()
	out, err := e.CLI(context.WithoutCancel(t.Context()), "ps", "--all", "--format", `{{.Names}} {{.Label "llm-kit.dir"}}/`)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for line := range strings.Lines(out) {
		if name, label, _ := strings.Cut(line, " "); strings.HasPrefix(label, dir+"/") {
			names = append(names, name)
		}
	}
	return names
}
