package frontdoor

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/responses"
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
	reply, err := x.postTranslated(ctx, t, u, maxTokens)
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	oneCall, writer, out := x.translation.call.OneCall, x.translation.writer, x.client.out
	for ev, err := range wire.Decode(flushing{reply, &x.client}, u.codec.NewDecoder()) {
		if e, ok := errors.AsType[*llm.Error](err); ok && e.Response != nil {
			return e.Response.Usage, err
		} else if err != nil {
			return nil, err
		}
		resp := ev.Response
		if responses.HidesCuts(t.Provider) {
			responses.MarkCut(resp, maxTokens)
		}
		if resp != nil && oneCall {
			wire.KeepFirstCall(resp.Message)
		}
		if x.stream {
			x.show()
			out.data = writer.Event(out.data, ev)
		} else if resp != nil {
			out.data = writer.Whole(out.data, resp)
		}
		if resp != nil {
			return resp.Usage, nil
		}
	}
	return nil, wire.Errorf(llm.Truncated, "the reply ended without a response")
}

func (x *exchange) postTranslated(ctx context.Context, t *gateway.Tier, u *upstream, maxTokens int) (io.ReadCloser, error) {
	req, err := x.translation.call.For(t.Dialect)
	if err != nil {
		return nil, err
	}
	req.MaxTokens, req.Effort, req.NoStream = maxTokens, cmp.Or(req.Effort, t.DefaultEffort), !x.stream
	for name, value := range t.Extras {
		if req.Extras[name] == nil {
			req.Extras[name] = value
		}
	}
	body := bufferFor(len(x.in.Body))
	defer body.free()
	if body.data, err = u.codec.Append(body.data, t.Terms.Pinned(req, x.caller.Capped())); err != nil {
		return nil, err
	}
	return u.forwarder.Post(ctx, u.codec.Path(x.stream), nil, body.data)
}
