package docker

import (
	"context"
	"errors"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/moby/moby/client"
)

// Labels of our containers.
const (
	ownerLabel = "llm-kit.owner" // The id of the process that made it.
	dirLabel   = "llm-kit.dir"   // The directory that it works on.
)

// sweep removes containers whose owner was killed between creating and starting
// them. They hold no process, but the engine removes only what has run. If this
// fails, the next sweep will do.
func (e *engine) sweep(ctx context.Context) {
	found, _ := e.ContainerList(ctx, client.ContainerListOptions{
		All: true, Filters: client.Filters{}.Add("label", ownerLabel).Add("status", "created"),
	})
	for _, c := range found.Items {
		pid, _ := strconv.Atoi(c.Labels[ownerLabel])
		// Ids are reused, so age counts too.
		if !alive(pid) || time.Since(time.Unix(c.Created, 0)) > 2*patience {
			_, _ = e.ContainerRemove(ctx, c.ID, client.ContainerRemoveOptions{RemoveVolumes: true})
		}
	}
}

func alive(pid int) bool {
	p, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = p.Release() }()
	return runtime.GOOS == "windows" || !errors.Is(p.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
