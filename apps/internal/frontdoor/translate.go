package frontdoor

import (
	"cmp"
	"context"
	"errors"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// translation is a request read for other dialects, or why it cannot be.
type translation struct {
	call   *wire.Call
	writer wire.Writer
	err    error
}

func (x *exchange) translated() *translation {
	if x.translation == nil {
		t := &translation{}
		t.call, t.writer, t.err = x.api.server.Translate(&x.in)
		x.translation = t
	}
	return x.translation
}

// translate makes the request in the tier's dialect, and writes the reply in the client's.
func (x *exchange) translate(ctx context.Context, t *gateway.Tier, u *upstream, maxTokens int) (*llm.Usage, error) {
	call, writer, out := x.translation.call, x.translation.writer, x.client.out
	req, err := call.For(t.Dialect)
	if err != nil {
		return nil, err
	}
	req.MaxTokens, req.Effort, req.NoStream = maxTokens, cmp.Or(req.Effort, t.DefaultEffort), !x.stream
	for name, value := range t.Extras {
		if req.Extras[name] == nil {
			req.Extras[name] = value
		}
	}
	for ev, err := range u.model.Stream(ctx, req) {
		if e, ok := errors.AsType[*llm.Error](err); ok && e.Response != nil {
			return e.Response.Usage, err
		} else if err != nil {
			return nil, err
		}
		if ev.Response != nil {
			call.Trim(ev.Response.Message)
		}
		if x.stream {
			x.show()
			out.data = writer.Event(out.data, ev)
		} else if ev.Response != nil {
			out.data = writer.Whole(out.data, ev.Response)
		}
		if ev.Response != nil {
			return ev.Response.Usage, nil
		}
		if err := x.client.flush(); err != nil {
			return nil, err
		}
	}
	return nil, wire.Errorf(llm.Truncated, "the reply ended without a response")
}
