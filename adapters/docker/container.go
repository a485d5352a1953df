package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/llm-kit-go/llm-kit/adapters/internal/tail"
)

// box is a running container.
type box struct {
	name string
	// lifeline feeds the keeper's input. The system closes it if this process dies.
	lifeline io.Closer
}

// start returns a container that is ready for commands.
func (b blueprint) start(ctx context.Context, network container.NetworkMode) (*box, error) {
	// A request that is abandoned may still be carried out, after we have
	// cleaned up. So each is seen through, and the name is chosen beforehand.
	starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	c := &box{name: "llm-kit-" + strings.ToLower(rand.Text()[:16])}
	err := b.launch(starting, c, network)
	if err != nil {
		err = fmt.Errorf("start a container from image %.19s: %w", b.spec.Image, err)
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, errors.Join(err, b.remove(c))
	}
	return c, nil
}

func (b blueprint) launch(ctx context.Context, c *box, network container.NetworkMode) error {
	if _, err := b.ContainerCreate(ctx, client.ContainerCreateOptions{Name: c.name, Config: b.config(), HostConfig: b.hostConfig(network)}); err != nil {
		return err
	}
	// Attached first, it is never running without a lifeline.
	attached, err := b.ContainerAttach(ctx, c.name, client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return err
	}
	c.lifeline = attached.Conn
	greeted, stopped, complaint := make(firstWrite, 1), make(chan struct{}), tail.New(1<<10)
	go func() {
		defer close(stopped)
		_, _ = stdcopy.StdCopy(greeted, complaint, attached.Reader) // However it ends, the container has.
	}()
	if _, err := b.ContainerStart(ctx, c.name, client.ContainerStartOptions{}); err != nil {
		return err
	}
	select {
	case <-greeted:
		return nil
	case <-stopped:
		return fmt.Errorf("it stopped at once; the image needs a /bin/sh that any user may run: %s", strings.TrimSpace(complaint.Output().Text))
	case <-ctx.Done():
		return ctx.Err()
	}
}

// firstWrite is a writer that tells when it has been written to.
type firstWrite chan struct{}

func (w firstWrite) Write(p []byte) (int, error) {
	select {
	case w <- struct{}{}:
	default:
	}
	return len(p), nil
}

// remove ends all that runs in a container, and returns once the engine says
// that it is gone. Hanging up on a command would stop nothing.
func (e *engine) remove(c *box) error {
	if c.lifeline != nil {
		defer c.lifeline.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		_, err := e.ContainerRemove(ctx, c.name, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		switch {
		case errdefs.IsNotFound(err):
			return nil
		case errdefs.IsConflict(err): // The engine is removing it already.
			time.Sleep(10 * time.Millisecond)
		case err != nil:
			return fmt.Errorf("remove container %s: %w", c.name, err)
		}
	}
}
