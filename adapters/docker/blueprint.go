package docker

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"

	"github.com/llm-kit-go/llm-kit/adapters/internal/secretfiles"
	"github.com/llm-kit-go/llm-kit/adapters/internal/stage"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// Where commands find things.
const (
	workDir     = "/workspace"
	homeDir     = "/home/agent"
	exchangeDir = "/exchange"
	cachesDir   = "/caches"
)

// keysFile holds a project's keys for models. A check that runs in place has the project mounted.
const keysFile = ".llm-kit/.env"

const (
	offline container.NetworkMode = "none"
	online  container.NetworkMode = "bridge"
)

// keeper is a container's main program. It ends, and the container with it,
// when the connection that feeds its input closes.
const keeper = "echo ready; read -r _"

// blueprint is how to make a sandbox's containers.
type blueprint struct {
	*engine
	spec  sandbox.Spec
	place stage.Place
	// secrets are the files to cover, by their paths in the directory.
	secrets []string
}

// secretsIn lists the files of a spec's directory that commands must not read.
func secretsIn(spec sandbox.Spec) []string {
	names := []string{keysFile}
	root, err := filepath.EvalSymlinks(spec.Dir)
	if spec.Copy || err != nil {
		return names
	}
	for _, found := range secretfiles.Under(root) {
		// A link that leaves the directory leads nowhere in the container.
		target, _ := filepath.EvalSymlinks(found)
		if name, err := filepath.Rel(root, target); err == nil && filepath.IsLocal(name) {
			if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() {
				names = append(names, filepath.ToSlash(name))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// user is who commands run as, so that what they write is the owner's to remove.
func (b blueprint) user() string {
	if b.rootless {
		return "0:0"
	}
	return fmt.Sprintf("%d:%d", b.place.Owner.UID, b.place.Owner.GID)
}

// keeperUser is someone else, so that commands can neither signal the keeper
// nor hold its input open.
func (b blueprint) keeperUser() string {
	if b.place.Owner.UID == 65533 {
		return "65532:65532"
	}
	return "65533:65533"
}

func (b blueprint) config() *container.Config {
	env := []string{
		"HOME=" + homeDir, "USER=agent", "TMPDIR=/tmp",
		// Go images put this on the root, which is read-only here.
		"GOPATH=" + homeDir + "/go",
		// A worktree's repository is not mounted, and there is no network to look for updates on.
		"GOFLAGS=-buildvcs=false", "npm_config_update_notifier=false",
	}
	for variable := range b.spec.Caches {
		env = append(env, variable+"="+path.Join(cachesDir, variable))
	}
	return &container.Config{
		Image: b.spec.Image, Entrypoint: []string{"/bin/sh", "-c", keeper},
		User: b.keeperUser(), WorkingDir: "/", Env: env,
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		Labels:      map[string]string{ownerLabel: strconv.Itoa(os.Getpid()), dirLabel: b.spec.Dir},
	}
}

func (b blueprint) hostConfig(network container.NetworkMode) *container.HostConfig {
	limits := b.spec.Limits
	memory := int64(cmp.Or(limits.MemoryMB, 2048)) << 20
	// The engine refuses more CPUs than it has, and takes none to mean no limit.
	cpus := max(min(cmp.Or(limits.CPUs, 2), float64(b.cpus)), 0.01)
	return &container.HostConfig{
		AutoRemove:     true,
		Init:           new(true), // To reap orphans, which would use up the PIDs.
		NetworkMode:    network,
		ReadonlyRootfs: true,
		CapDrop:        []string{"ALL"},
		SecurityOpt:    []string{"no-new-privileges"},
		IpcMode:        container.IPCModePrivate,
		UsernsMode:     "host", // An engine that remaps ids would write files as a stranger.
		LogConfig:      container.LogConfig{Type: "none"},
		Mounts:         b.mounts(),
		Tmpfs:          b.tmpfs(memory),
		Resources: container.Resources{
			Memory: memory, MemorySwap: memory,
			NanoCPUs:  int64(cpus * 1e9),
			PidsLimit: new(int64(cmp.Or(limits.PIDs, 512))),
			Ulimits:   []*container.Ulimit{{Name: "core"}}, // A core dump would land in the worktree.
		},
	}
}

func (b blueprint) mounts() []mount.Mount {
	bind := func(source, target string, readOnly bool) mount.Mount {
		// Mounts below the source would stay writable.
		return mount.Mount{Type: mount.TypeBind, Source: source, Target: target, ReadOnly: readOnly, BindOptions: &mount.BindOptions{NonRecursive: readOnly}}
	}
	mounts := []mount.Mount{bind(b.spec.Dir, workDir, false), bind(b.place.Home, homeDir, false), bind(b.place.Exchange, exchangeDir, false)}
	// The user's own git will trust what is there.
	if b.holds(".git") {
		mounts = append(mounts, bind(filepath.Join(b.spec.Dir, ".git"), workDir+"/.git", true))
	}
	for _, records := range workspace.RecordDirs() {
		// A mount point cannot be renamed, which would take the records or keys from under their cover.
		if parent := path.Dir(records); b.holds(records) || parent == path.Dir(keysFile) && b.holds(keysFile) {
			mounts = append(mounts, bind(filepath.Join(b.spec.Dir, parent), path.Join(workDir, parent), true))
		}
	}
	for _, name := range b.secrets {
		if b.holds(name) {
			mounts = append(mounts, bind("/dev/null", path.Join(workDir, name), true))
		}
	}
	for variable, dir := range b.spec.Caches {
		mounts = append(mounts, bind(dir, path.Join(cachesDir, variable), true))
	}
	return mounts
}

func (b blueprint) tmpfs(memory int64) map[string]string {
	// go test runs what it builds in /tmp, so that must allow programs. It takes
	// the mode of the image's own, which may admit only the owner.
	uid, _, _ := strings.Cut(b.user(), ":")
	dirs := map[string]string{"/tmp": fmt.Sprintf("rw,exec,nosuid,nodev,uid=%s,size=%d", uid, memory/2)}
	for _, records := range workspace.RecordDirs() {
		if b.holds(records) {
			dirs[path.Join(workDir, records)] = "ro"
		}
	}
	return dirs
}

// holds reports whether name is in the directory with no symbolic link on the
// way. The engine would follow one on the host.
func (b blueprint) holds(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if info, err := os.Lstat(filepath.Join(b.spec.Dir, name)); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			return false
		}
	}
	return true
}

// checkMounts refuses to hand commands the engine itself. A socket works on a read-only mount too.
func (b blueprint) checkMounts() error {
	socket := strings.TrimPrefix(b.DaemonHost(), "unix://")
	for _, m := range b.mounts() {
		if stage.Within(m.Source, socket) {
			return fmt.Errorf("sandbox: %s holds the engine's socket, and so cannot be mounted", m.Source)
		}
	}
	return nil
}
