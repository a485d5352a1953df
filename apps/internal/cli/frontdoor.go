package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/frontdoor"
	"github.com/llm-kit-go/llm-kit/apps/internal/machine"
	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/ports/meter"
)

type frontdoorFlags struct {
	frontdoor.Options
	drain                time.Duration
	host, port, registry string
	check, printConfig   bool
}

func (a *app) frontdoor() *cobra.Command {
	var f frontdoorFlags
	cmd := &cobra.Command{
		Use: "frontdoor", Short: "Serve the registry's groups at one address, with keys, caps and usage", Args: cobra.NoArgs,
		Example: "  llm-kit frontdoor --allow local,metered\n  llm-kit frontdoor --check",
		Long: "Serve the registry's groups at one address, with keys, caps and usage.\n" +
			"SIGHUP reads the registry, consent, keys and certificate again. SIGTERM or Ctrl-C lets requests finish, and a second ends them.",
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runFrontdoor(cmd.Context(), &f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.host, "host", "", "listen on `HOST` (default $FRONTDOOR_HOST, else 127.0.0.1)")
	flags.StringVar(&f.port, "port", "", "listen on `PORT` (default $FRONTDOOR_PORT, else 4000)")
	flags.StringVar(&f.registry, "registry", "", "read the models from `FILE` (default the user's model-endpoints.yaml)")
	flags.StringVar(&f.AccessLogPath, "access-log", "", "log requests to `FILE`, or with none nowhere (default .llm-kit/state/frontdoor-access.jsonl)")
	flags.StringVar(&f.CertFile, "tls-cert", "", "serve HTTPS with the certificate chain in `FILE`")
	flags.StringVar(&f.KeyFile, "tls-key", "", "the certificate's private key, in `FILE`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	flags.Func("spill-after", "wait `SECONDS` for a full tier before the next may serve (default 0)", func(s string) (err error) {
		if seconds, bad := strconv.ParseFloat(s, 64); bad != nil || seconds != 0 {
			f.SpillAfter, err = kit.ParseDuration(s)
		}
		return err
	})
	countFlag(cmd, "queue-length", &f.QueueLength, 100_000, "let up to `N` requests wait for each group (default 1024)")
	durationFlag(cmd, "queue-wait", &f.QueueWait, "let a request wait for up to `DURATION` (default 5m)")
	durationFlag(cmd, "drain", &f.drain, "on a signal, let requests finish for up to `DURATION` (default 1m)")
	flags.BoolVar(&f.check, "check", false, "check the registry and the upstreams' keys, print the tiers, and exit")
	flags.BoolVar(&f.printConfig, "print-config", false, "print the settings as JSON, and exit")
	consentFlags(cmd, &f.Consent)
	a.storeFlag(cmd)
	a.jsonFlag(cmd)
	cmd.AddCommand(a.frontdoorKeys())
	return cmd
}

func (a *app) runFrontdoor(ctx context.Context, f *frontdoorFlags) error {
	env := &a.settings.Env
	f.host, f.port = cmp.Or(f.host, env.Get("FRONTDOOR_HOST"), "127.0.0.1"), cmp.Or(f.port, env.Get("FRONTDOOR_PORT"), "4000")
	port, err := strconv.ParseUint(f.port, 10, 16)
	if err != nil {
		return fmt.Errorf("the port %q is not a number from 0 to 65535", f.port)
	}
	if f.registry != "" {
		env.Vars = append(env.Vars, "MODEL_ENDPOINTS_REGISTRY="+f.registry)
	}
	if f.AccessLogPath == "none" {
		f.AccessLogPath = ""
	} else {
		f.AccessLogPath = env.Abs(env.Dir, cmp.Or(f.AccessLogPath, filepath.Join(".llm-kit", "state", "frontdoor-access.jsonl")))
	}
	if f.printConfig {
		return a.printJSON(map[string]any{
			"host": f.host, "port": port, "spill_after_s": f.SpillAfter.Seconds(), "registry": env.Path(kit.RegistryFile), "access_log": f.AccessLogPath,
		})
	}
	// The files come first, so that a fault in them leaves no store behind.
	if err := wire.Run(ctx, a.settings, func(keys kit.Keys) error {
		f.Keys = keys
		return a.checkFrontdoor(ctx, f)
	}); err != nil || f.check {
		return orExit(exitUsage, err)
	}
	a.settings.CreateStore = true
	return orExit(exitRunner, wire.Run(ctx, a.settings, func(store meter.Store) error { return a.serveFrontdoor(ctx, f, store) }))
}

func (a *app) checkFrontdoor(ctx context.Context, f *frontdoorFlags) error {
	door, err := frontdoor.New(ctx, f.Config)
	if err != nil {
		return err
	}
	tiers, untagged := door.Tiers()
	if len(tiers) == 0 {
		return frontdoor.ErrNoGroups
	}
	views, rows := []map[string]any{}, [][]string{}
	for _, t := range tiers {
		slots := "any"
		if t.MaxParallel > 0 {
			slots = strconv.Itoa(t.MaxParallel)
		}
		views, rows = append(views, frontdoor.Describe(t)), append(rows, []string{t.Group, strconv.Itoa(t.Order), t.ID, slots, string(t.Terms.Class().Class), t.Off})
		if t.Off != "" && !f.check {
			a.notef("%s is not used: %s", t.ID, t.Off)
		}
	}
	switch {
	case !f.check:
		return nil
	case a.wantsJSON():
		return a.printJSON(map[string]any{"deployments": views, "untagged": untagged})
	}
	for _, id := range untagged {
		rows = append(rows, []string{"", "", id, "", "", "it is in no group"})
	}
	return a.printTable([]string{"GROUP", "ORDER", "MODEL", "SLOTS", "CLASS", "NOT USED BECAUSE"}, rows)
}

func (a *app) serveFrontdoor(ctx context.Context, f *frontdoorFlags, store meter.Store) error {
	machine.OutliveReaders()
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)

	if a.settings.Env.Get("GOGC") == "" {
		frontdoor.TuneCollector()
	}
	f.Store, f.Warn = store, func(err error) { a.notef("llm-kit: %v", err) }
	f.SpoolDir = a.settings.SpoolDir()
	service, err := frontdoor.Open(ctx, f.Options)
	if err != nil {
		return err
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", net.JoinHostPort(f.host, f.port))
	if err != nil {
		return errors.Join(err, service.Close(ctx))
	}
	a.notef("Listening on %s. The first key is in %s.", service.URL(listener), service.KeySource)

	drain, startDrain := context.WithCancel(ctx)
	abort, endDrain := context.WithCancel(ctx)
	defer endDrain()
	go func() {
		defer endDrain()
		defer startDrain()
		for sig := range signals {
			switch {
			case sig == syscall.SIGHUP:
				a.reloadFrontdoor(ctx, service)
			case drain.Err() != nil:
				return
			default:
				a.notef("Letting the requests in flight finish.")
				startDrain()
				time.AfterFunc(cmp.Or(f.drain, time.Minute), endDrain)
			}
		}
	}()
	return errors.Join(service.Run(drain, abort, listener), service.Close(abort))
}

func (a *app) reloadFrontdoor(ctx context.Context, service *frontdoor.Service) {
	if err := service.Reload(ctx); err != nil {
		a.notef("llm-kit: not reloaded: %v", err)
	} else {
		a.notef("Reloaded.")
	}
}
