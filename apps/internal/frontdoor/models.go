package frontdoor

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// maxUser limits the label that a client gives itself.
const maxUser = 128

// modelHandler serves the routes that reach a model, for a public door or a private one.
type modelHandler struct {
	gateway *gateway.Gateway
	host    host
	bodies  bodies
}

// host is what sets the two sorts of door apart.
type host interface {
	// ready says why no request can be taken on now, if none can.
	ready() error
	group(ctx context.Context, caller *gateway.Caller, name string) (*group, error)
	// finished hears of each request that was taken on, before the last of its answer is sent.
	finished(*exchange)
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

func apiOf(r *http.Request) *api {
	if path, ok := strings.CutPrefix(r.URL.Path, "/v1/"); ok {
		for i := range apis {
			if apis[i].path == path {
				return &apis[i]
			}
		}
	}
	return nil
}

func (h *modelHandler) serve(w http.ResponseWriter, r *http.Request, caller *gateway.Caller) {
	api := apiOf(r)
	if err := cmp.Or(misdirected(w, r, api), h.host.ready()); err != nil {
		faultOf(err).write(w, serverOf(r))
		return
	}
	x, _ := exchanges.Get().(*exchange)
	x.begin(w, r, api, caller, &h.bodies)
	defer exchanges.Put(x)
	defer x.end()

	if err := h.answer(r.Context(), x); err != nil {
		x.fault = faultOf(err)
		x.status = x.fault.status
	}
	x.took = time.Since(x.began)
	h.host.finished(x)
	x.conclude()
}

func misdirected(w http.ResponseWriter, r *http.Request, api *api) error {
	switch {
	case api == nil:
		return &fault{status: http.StatusNotFound, code: "unknown_route", message: "there is no such route"}
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"): // On this status, clients fall back to HTTP at once.
		return &fault{status: http.StatusUpgradeRequired, code: "no_websocket", message: "WebSocket is not served: use POST"}
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return &fault{status: http.StatusMethodNotAllowed, code: "wrong_method", message: "this route takes POST"}
	}
	return nil
}

func guarded(field string) bool {
	return slices.Contains(route.ModelFields, field) || field == "tools" || field == "input"
}

func (h *modelHandler) answer(ctx context.Context, x *exchange) (err error) {
	if x.request.Header.Get("Content-Encoding") != "" {
		return &fault{status: http.StatusUnsupportedMediaType, code: "compressed", message: "a compressed body is not taken"}
	}
	if x.body, err = h.bodies.read(x.request); err != nil {
		return err
	}
	in := &x.in
	if err := in.Inspect(x.body.data, guarded); err != nil {
		return err
	}
	x.user, x.stream = strings.ToValidUTF8(in.User[:min(len(in.User), maxUser)], ""), in.Stream && !x.api.bare
	if x.group, err = h.host.group(ctx, x.caller, in.Model); err != nil {
		return err
	}
	if x.api.free && !slices.ContainsFunc(x.group.Tiers, func(t *gateway.Tier) bool { return t.Off == "" && x.api.speaks(t) }) {
		x.estimateTokens()
		return nil
	}
	x.outcome = h.gateway.Serve(ctx, &gateway.Request{
		Caller: x.caller, Group: x.group.Group, User: cmp.Or(x.user, x.caller.Name), Carrier: x,
		Input: x.inputBound(), MaxTokens: in.MaxTokens, NoOutput: x.api.bare, Free: x.api.free,
	})
	switch {
	case x.outcome.Refusal != nil:
		return x.outcome.Refusal
	case x.outcome.Err != nil:
		return upstreamFault(x.outcome.Tier, x.outcome.Err)
	}
	return nil
}

// estimateTokens answers count_tokens where no upstream can.
func (x *exchange) estimateTokens() {
	const bytesPerToken, tokensPerImage = 4, 1600
	x.client.w.Header().Set("X-Frontdoor-Estimate", "true")
	x.client.out.data = wire.JSON(wire.Object{"input_tokens": x.textSize()/bytesPerToken + x.in.Images*tokensPerImage + 1})
}
