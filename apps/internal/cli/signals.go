package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/llm-kit-go/llm-kit/apps/internal/machine"
)

// stopSignals ask a command to end. A hang-up that nohup has us ignore is none.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// stoppable returns a context that a signal ends.
func stoppable(parent context.Context) (context.Context, func()) {
	machine.OutliveReaders()
	ctx, release := signal.NotifyContext(parent, stopSignals()...)
	return ctx, func() {
		if ctx.Err() != nil {
			outliveNextCtrlC()
		}
		release()
	}
}

// stoppableUnless is stoppable, except that spare may deal with a Ctrl-C itself.
func stoppableUnless(parent context.Context, spare func() bool) (context.Context, func()) {
	ctx, stop := context.WithCancel(parent)
	machine.OutliveReaders()
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, stopSignals()...)
	go func() {
		defer stop()
		defer signal.Stop(signals)
		for first := true; ; first = false {
			select {
			case <-ctx.Done():
				return
			case sig := <-signals:
				if first {
					outliveNextCtrlC()
				}
				if sig != os.Interrupt || !spare() {
					return
				}
			}
		}
	}()
	return ctx, stop
}

// drainable is stoppable for work that is costly to abandon. The first Ctrl-C
// only calls warn and closes drain. A second, or any other signal, ends the context.
func drainable(parent context.Context, warn func()) (ctx context.Context, drain <-chan struct{}, release func()) {
	draining, warned := make(chan struct{}), false
	ctx, release = stoppableUnless(parent, func() bool {
		if warned {
			return false
		}
		warned = true
		close(draining)
		warn()
		return true
	})
	return ctx, draining, release
}

// outliveNextCtrlC keeps a double press from killing a command that is about to say how to go on.
func outliveNextCtrlC() {
	next := make(chan os.Signal, 1)
	signal.Notify(next, os.Interrupt)
	go func() {
		<-next
		signal.Stop(next)
	}()
}
