package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// patience bounds each of our own requests, so that a stuck engine is an error.
const patience = time.Minute

// engine is a Docker engine that can enforce every limit.
type engine struct {
	*client.Client
	cpus int
	// rootless means that a container's root is the user, and that no other id is.
	rootless bool
}

func dial(ctx context.Context, c Config) (*engine, error) {
	host := c.address()
	if !isLocal(host) {
		return nil, unusable(ctx, host, errors.New("it is not a local socket, and containers must share this machine's files"))
	}
	api, err := client.New(client.WithHost(host))
	if err != nil {
		return nil, unusable(ctx, host, err)
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := api.Info(asking, client.InfoOptions{})
	if err == nil {
		err = checkAbilities(answer.Info)
	} else if errors.Is(err, fs.ErrNotExist) { // The client's own words name the socket twice more.
		err = errors.New("there is no such socket: start Docker, or set DOCKER_HOST")
	}
	if err != nil {
		_ = api.Close()
		return nil, unusable(ctx, host, err)
	}
	return &engine{Client: api, cpus: answer.Info.NCPU, rootless: slices.Contains(answer.Info.SecurityOptions, "name=rootless")}, nil
}

func isLocal(host string) bool {
	return strings.HasPrefix(host, "unix://") || strings.HasPrefix(host, "npipe://")
}

// checkAbilities refuses an engine that would accept a limit and then ignore it.
func checkAbilities(info system.Info) error {
	switch {
	case info.OSType != "linux":
		return fmt.Errorf("it runs %s containers, not Linux ones", info.OSType)
	case !info.MemoryLimit || !info.PidsLimit || !info.CPUCfsQuota:
		return errors.New("it cannot limit memory, processes and CPU; docker info says which cgroup controller it lacks")
	}
	return nil
}

func unusable(ctx context.Context, host string, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w at %s: %w", sandbox.ErrNoEngine, host, cause)
}

func (c Config) address() string {
	if host := cmp.Or(c.Host, c.contextHost()); host != "" {
		return host
	}
	if runtime.GOOS != "windows" {
		for _, socket := range []string{
			filepath.Join(c.RuntimeDir, "docker.sock"),
			filepath.Join(c.Home, ".docker", "run", "docker.sock"),
			filepath.Join(c.Home, ".docker", "desktop", "docker.sock"),
		} {
			if _, err := os.Stat(socket); err == nil && filepath.IsAbs(socket) {
				return "unix://" + socket
			}
		}
	}
	return client.DefaultDockerHost
}
