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
func stoppable(ctx context.Context) (context.Context, func()) {
	machine.OutliveReaders()
	return signal.NotifyContext(ctx, stopSignals()...)
}

// drainable is stoppable for work that is costly to abandon. The first Ctrl-C
// only calls warn and closes drain. A second, or any other signal, ends the context.
func drainable(parent context.Context, warn func()) (ctx context.Context, drain <-chan struct{}, release func()) {
	ctx, stop := context.WithCancel(parent)
	machine.OutliveReaders()
	signals, draining := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, stopSignals()...)
	go func() {
		defer stop()
		defer signal.Stop(signals)
		for first := true; ; first = false {
			select {
			case <-ctx.Done():
				return
			case sig := <-signals:
				if !first || sig != os.Interrupt {
					return
				}
				close(draining)
				warn()
			}
		}
	}()
	return ctx, draining, stop
}
