package docker

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/moby/moby/api/types/system"

	"github.com/llm-kit-go/llm-kit/adapters/internal/owner"
	"github.com/llm-kit-go/llm-kit/adapters/internal/stage"
)

// These are the cases that the engine of test/sandbox cannot be made to show.

func TestEngineThatWouldIgnoreALimitIsRefused(t *testing.T) {
	able := system.Info{OSType: "linux", MemoryLimit: true, PidsLimit: true, CPUCfsQuota: true}
	if err := checkAbilities(able); err != nil {
		t.Fatal(err)
	}
	for name, lose := range map[string]func(*system.Info){
		"memory": func(i *system.Info) { i.MemoryLimit = false },
		"PIDs":   func(i *system.Info) { i.PidsLimit = false },
		"CPU":    func(i *system.Info) { i.CPUCfsQuota = false },
		"Linux":  func(i *system.Info) { i.OSType = "windows" },
	} {
		info := able
		if lose(&info); checkAbilities(info) == nil {
			t.Errorf("an engine without %s is accepted", name)
		}
	}
}

func TestFieldFault44RootlessEngineRunsCommandsAsItsRoot(t *testing.T) {
	b := blueprint{engine: &engine{rootless: true}, place: stage.Place{Owner: owner.ID{UID: 1000, GID: 1000}}}
	if got := b.user(); got != "0:0" {
		t.Errorf("user() = %s, want 0:0", got)
	}
}

func TestAddress(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has one pipe for every engine")
	}
	dir := t.TempDir()
	socket := filepath.Join(dir, "docker.sock")
	if err := os.WriteFile(socket, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir) // A socket in the project must not be taken for the user's.
	for config, want := range map[Config]string{
		{Host: "unix:///named", RuntimeDir: dir}: "unix:///named",
		{RuntimeDir: dir}:                        "unix://" + socket,
		{}:                                       "unix:///var/run/docker.sock",
	} {
		if got := config.address(); got != want {
			t.Errorf("%+v: address() = %s, want %s", config, got, want)
		}
	}
}
