package server

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/spf13/pflag"

	"github.com/llm-kit-go/llm-kit/apps/internal/api"
	"github.com/llm-kit-go/llm-kit/apps/internal/studio"
	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/domain/access"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/token"
)

// apiPart answers to any host name. Every request must bear a token, which a
// browser never adds by itself.
func apiPart() part {
	limits := api.DefaultLimits()
	return part{
		name:  "api",
		flags: func(flags *pflag.FlagSet) { LimitFlags(flags, &limits) },
		mount: func(h *Host, parts api.Parts, tokens token.Store) {
			mountAPI(h, api.Config{Parts: parts, Limits: limits, Identify: func(ctx context.Context, secret string) (access.Caller, error) {
				return access.Identify(ctx, tokens, secret)
			}})
		},
	}
}

func mountAPI(h *Host, cfg api.Config) {
	handler := api.New(cfg)
	h.Mux.Handle(api.Prefix+"/", handler)
	h.Go(handler.Serve)
}

// LimitFlags adds the flags that change the API's limits.
func LimitFlags(flags *pflag.FlagSet, limits *api.Limits) {
	flags.UintVar(&limits.Rate, "api-rate", limits.Rate, "let each token make `N` requests a second, or with 0 any number")
	flags.Func("max-budget", fmt.Sprintf("let a request set a cap of up to `USD`, or none (default %s)", limits.MaxBudget), func(value string) (err error) {
		limits.MaxBudget, err = budget.ParseCap(value)
		return err
	})
}

// studioPart has the pages only. They need the API, at this address.
func studioPart() part {
	var hosts []string
	return part{
		name: "studio",
		flags: func(flags *pflag.FlagSet) {
			flags.StringSliceVar(&hosts, "studio-host", nil, "let browsers reach Studio by these `NAMES`, beside loopback")
		},
		mount: func(h *Host) { h.Mux.Handle("/", studio.Guard(studio.Pages(&studio.SignIns{}), hosts...)) },
	}
}

// Studio is a server for one person: the pages, their API and, unless the store has
// workers of its own, a worker.
type Studio struct {
	Listen, Person string
	Limits         api.Limits
	// Ready is called once it listens, with a function that makes links which sign the person in.
	Ready func(link func() string)
}

// Serve runs it until a signal ends it.
func (s Studio) Serve(settings wire.Settings) error {
	parts := []part{{name: "studio", mount: func(h *Host, parts api.Parts, tokens token.Store) {
		signIns := &studio.SignIns{Owner: s.Person, Tokens: tokens}
		mountAPI(h, api.Config{Parts: parts, Limits: s.Limits, Identify: signIns.Identify})
		h.Mux.Handle("/", studio.Pages(signIns))
		guarded := studio.Guard(h.Mux) // The host's own paths too, such as /healthz.
		h.Mux = http.NewServeMux()
		h.Mux.Handle("/", guarded)
		h.Go(func(_ context.Context, drain <-chan struct{}) error {
			s.Ready(func() string { return signIns.Link("http://" + h.Addr.String() + "/") })
			<-drain
			return nil
		})
	}}, workersPart()}
	o, chosen := &options{Settings: settings}, "studio,workers"
	if settings.SharedStore() {
		chosen = "studio"
	}
	// By way of the flags, so that all else has the server's defaults.
	if err := o.parse([]string{"--listen", s.Listen, "--parts", chosen}, parts); err != nil {
		return err
	}
	return o.run(newLog(slog.LevelWarn, settings.Redactor), parts)
}
