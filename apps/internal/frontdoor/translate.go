package frontdoor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"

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
	req, err := x.requestFor(t, maxTokens)
	if err != nil {
		return nil, err
	}
	var events iter.Seq2[llm.Event, error]
	if u.model != nil {
		events = u.model.Stream(ctx, req)
	} else {
		reply, err := x.post(ctx, u, req)
		if err != nil {
			return nil, err
		}
		defer reply.Close()
		events = wire.Decode(flushing{reply, &x.client}, u.codec.NewDecoder())
	}
	oneCall, writer, out := x.translation.call.OneCall, x.translation.writer, x.client.out
	for ev, err := range events {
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
		if u.model != nil { // Its reads are not ours to flush before.
			if err := x.client.flush(); err != nil {
				return nil, err
			}
		}
	}
	return nil, wire.Errorf(llm.Truncated, "the reply ended without a response")
}

func (x *exchange) requestFor(t *gateway.Tier, maxTokens int) (llm.Request, error) {
	req, err := x.translation.call.For(t.Dialect)
	if err != nil {
		return req, err
	}
	req.MaxTokens, req.Effort, req.NoStream = maxTokens, cmp.Or(req.Effort, t.DefaultEffort), !x.stream
	for name, value := range t.Extras {
		if req.Extras[name] == nil {
			req.Extras[name] = value
		}
	}
	return t.Terms.Pinned(req, x.caller.Capped()), nil
}

func (x *exchange) post(ctx context.Context, u *upstream, req llm.Request) (_ io.ReadCloser, err error) {
	body := bufferFor(len(x.in.Body))
	defer body.free()
	if body.data, err = u.codec.Append(body.data, req); err != nil {
		return nil, err
	}
	return u.forwarder.Post(ctx, u.codec.Path(x.stream), nil, body.data)
}
