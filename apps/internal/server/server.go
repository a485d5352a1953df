// Package server is the llm-kit-server command: a host, and the parts that run on it.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/fx"

	"github.com/llm-kit-go/llm-kit/apps/internal/machine"
	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// The exit codes, which are the command line's.
const (
	exitUsage  = 2
	exitFailed = 3
)

const help = `Work on submitted runs, and serve the HTTP API, Studio and the front door.

Usage:
  llm-kit-server [flags]

Examples:
%s

Flags:
%s`

const examples = `  llm-kit-server
  llm-kit-server --store postgres://llm_kit@db.example.com/llm_kit --parts workers`

// part is one of the things that a server does.
type part struct {
	name string
	// flags, if set, adds the part's own.
	flags func(*pflag.FlagSet)
	// mount is a function that fx calls with the [Host] and whatever else it asks
	// for. It starts nothing itself: it gives the host handlers and tasks.
	mount any
}

// allParts lists what a server can do. By default it does all of it.
func allParts() []part {
	return []part{
		workersPart(),
		apiPart(),
		studioPart(),
		frontdoorPart(),
	}
}

// options is what the command and its flags decide.
type options struct {
	wire.Settings
	listen  string
	parts   []string
	grace   time.Duration
	level   slog.Level
	metrics Metrics
	// version asks for that alone.
	version bool
}

// Main runs the server until a signal ends it, and returns its exit code.
func Main(args []string, metrics Metrics) int {
	o, parts := &options{Settings: wire.Settings{Redactor: redact.New(), CreateStore: true}, metrics: metrics}, allParts()
	err := o.parse(args, parts)
	if errors.Is(err, pflag.ErrHelp) {
		return 0
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "llm-kit-server: %v\nSee 'llm-kit-server --help'.\n", err)
		return exitUsage
	}
	if o.version {
		info, _ := debug.ReadBuildInfo()
		fmt.Println("llm-kit-server", kit.Identify(info))
		return 0
	}
	log := newLog(o.level, o.Redactor)
	o.StorePaused = func(cause error) { log.Warn("waiting for the store", "error", cause) }
	if err := o.run(log, parts); err != nil {
		log.Error("the server failed", "error", machine.Describe(err))
		return exitFailed
	}
	log.Info("stopped")
	return 0
}

func (o *options) parse(args []string, parts []part) error {
	flags := pflag.NewFlagSet("llm-kit-server", pflag.ContinueOnError)
	var names []string
	for _, p := range parts {
		if names = append(names, p.name); p.flags != nil {
			p.flags(flags)
		}
	}
	flags.Var(wire.StoreFlag{Settings: &o.Settings}, "store", "the store's file or postgres:// `URL` (default $LLM_KIT_STORE, else .llm-kit/state/store.db)")
	flags.StringVar(&o.listen, "listen", "127.0.0.1:8700", "serve HTTP on `ADDRESS`")
	flags.StringSliceVar(&o.parts, "parts", names, "run only these `PARTS`")
	flags.DurationVar(&o.grace, "grace", 25*time.Second, "after SIGTERM, give running work this `TIME` to finish")
	flags.TextVar(&o.level, "log-level", slog.LevelInfo, "log from `LEVEL` up: debug, info, warn or error")
	flags.BoolVar(&o.version, "version", false, "say which build this is, and exit")
	flags.Usage = func() { fmt.Printf(help, examples, flags.FlagUsages()) }
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return errors.New("it takes no arguments, only flags")
	}
	for _, name := range o.parts {
		if !slices.Contains(names, name) {
			return fmt.Errorf("unknown part %q: %s", name, spell.Hint(name, names))
		}
	}
	return nil
}

func (o *options) run(log *slog.Logger, parts []part) (err error) {
	if o.Env, err = kit.SystemEnv(); err != nil {
		return err
	}
	mounts := []fx.Option{wire.API()}
	for _, p := range parts {
		if slices.Contains(o.parts, p.name) {
			mounts = append(mounts, fx.Invoke(p.mount))
		}
	}
	serve := fx.Invoke(func(h *Host) error {
		log.Info("starting", "parts", strings.Join(o.parts, ","), "store", o.StorePath(), "node", o.Node())
		return h.serve(o.grace)
	})
	return wire.Run(context.Background(), o.Settings, fx.Options(append(mounts, serve)...),
		func() *slog.Logger { return log }, func() address { return address(o.listen) }, func() Metrics { return o.metrics }, newHost)
}

// newLog returns a log of JSON lines on stderr, in which no key shows.
func newLog(level slog.Level, redactor *redact.Redactor) *slog.Logger {
	return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		switch value := a.Value.Any().(type) {
		case string:
			return slog.String(a.Key, redactor.Known(value))
		case error:
			return slog.String(a.Key, redactor.String(value.Error()))
		}
		return a
	}}))
}
