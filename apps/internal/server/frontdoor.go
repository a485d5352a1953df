package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/llm-kit-go/llm-kit/apps/internal/frontdoor"
	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/ports/meter"
)

// frontdoorPart has an address of its own, since its callers are not the API's.
func frontdoorPart() part {
	var (
		listen string
		o      frontdoor.Options
	)
	return part{
		name: "frontdoor",
		flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&listen, "frontdoor-listen", "127.0.0.1:4000", "serve the front door on `ADDRESS`")
			flags.StringVar(&o.AccessLogPath, "frontdoor-access-log", "", "log the front door's requests to `FILE`")
		},
		mount: func(ctx context.Context, h *Host, s wire.Settings, keys kit.Keys, db meter.Store) error {
			o.Keys, o.Store, o.Warn = keys, db, func(err error) { h.Log.Warn("front door", "error", err) }
			o.SpoolDir = s.SpoolDir()
			door, err := frontdoor.New(ctx, o.Config)
			if err != nil {
				return err
			}
			if tiers, _ := door.Tiers(); len(tiers) == 0 {
				h.Log.Info("the front door is off", "reason", frontdoor.ErrNoGroups)
				return nil
			}
			service, err := frontdoor.Open(ctx, o)
			if err != nil {
				return err
			}
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
			if err != nil {
				return errors.Join(fmt.Errorf("%w: name another address with --frontdoor-listen", err), service.Close(ctx))
			}
			h.Log.Info("the front door is listening", "url", service.URL(listener), "first_key_in", service.KeySource)
			h.Go(func(ctx context.Context, drain <-chan struct{}) error {
				draining, begin := context.WithCancel(ctx)
				go func() {
					defer begin()
					reloadOnHangUp(ctx, h, service, drain)
				}()
				return errors.Join(service.Run(draining, ctx, listener), service.Close(ctx))
			})
			return nil
		},
	}
}

func reloadOnHangUp(ctx context.Context, h *Host, service *frontdoor.Service, until <-chan struct{}) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	for {
		select {
		case <-until:
			return
		case <-signals:
			if err := service.Reload(ctx); err != nil {
				h.Log.Warn("the front door was not reloaded", "error", err)
			}
		}
	}
}
