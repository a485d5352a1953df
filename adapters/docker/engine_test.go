package docker

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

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

func TestTheDockerCommandsContextIsFollowed(t *testing.T) {
	home := t.TempDir()
	meta := func(name string) string {
		return fmt.Sprintf(".docker/contexts/meta/%x/meta.json", sha256.Sum256([]byte(name)))
	}
	err := os.CopyFS(home, fstest.MapFS{
		".docker/config.json": {Data: []byte(`{"auths":{},"currentContext":"colima"}`)},
		meta("colima"):        {Data: []byte(`{"Name":"colima","Metadata":{},"Endpoints":{"docker":{"Host":"unix:///colima.sock","SkipTLSVerify":false}}}`)},
		meta("far"):           {Data: []byte(`{"Name":"far","Endpoints":{"docker":{"Host":"ssh://far.example"}}}`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(home)
	for config, want := range map[Config]string{
		{Home: home}:                        "unix:///colima.sock",
		{ConfigDir: home + "/.docker"}:      "unix:///colima.sock",
		{Home: home, Host: "unix:///named"}: "unix:///named",
		{Home: home, Context: "default"}:    client.DefaultDockerHost,
		{Home: home, Context: "far"}:        client.DefaultDockerHost,
		{}:                                  client.DefaultDockerHost,
	} {
		if got := config.address(); got != want {
			t.Errorf("%+v: address() = %s, want %s", config, got, want)
		}
	}
}
