package server

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/spf13/pflag"

	"github.com/llm-kit-go/llm-kit/apps/internal/api"
	"github.com/llm-kit-go/llm-kit/apps/internal/studio"
	"github.com/llm-kit-go/llm-kit/apps/internal/wire"
	"github.com/llm-kit-go/llm-kit/domain/access"
	"github.com/llm-kit-go/llm-kit/ports/token"
)

// apiPart answers to any host name. Every request must bear a token, which a
// browser never adds by itself.
func apiPart() part {
	return part{name: "api", mount: func(h *Host, parts api.Parts, tokens token.Store) {
		identify := func(ctx context.Context, secret string) (access.Caller, error) {
			return access.Identify(ctx, tokens, secret)
		}
		h.Mux.Handle(api.Prefix+"/", api.New(api.Config{Parts: parts, Identify: identify, Closing: h.Draining()}))
	}}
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

// ServeStudio runs a server for one person until a signal ends it: Studio, its
// API and, unless the store has workers of its own, a worker. Ready is given the
// link that signs the person in.
func ServeStudio(settings wire.Settings, listen, person string, ready func(link string)) error {
	parts := []part{{name: "studio", mount: func(h *Host, parts api.Parts, tokens token.Store) {
		signIns, mux := &studio.SignIns{Owner: person, Tokens: tokens}, http.NewServeMux()
		mux.Handle("/", studio.Pages(signIns))
		mux.Handle(api.Prefix+"/", api.New(api.Config{Parts: parts, Identify: signIns.Identify, Closing: h.Draining()}))
		h.Mux.Handle("/", studio.Guard(mux))
		h.Go(func(_ context.Context, drain <-chan struct{}) error {
			ready(signIns.Link("http://" + h.Addr.String() + "/"))
			<-drain
			return nil
		})
	}}, workersPart()}
	o, chosen := &options{Settings: settings}, "studio,workers"
	if settings.SharedStore() {
		chosen = "studio"
	}
	// By way of the flags, so that all else has the server's defaults.
	if err := o.parse([]string{"--listen", listen, "--parts", chosen}, parts); err != nil {
		return err
	}
	return o.run(newLog(slog.LevelWarn, settings.Redactor), parts)
}
