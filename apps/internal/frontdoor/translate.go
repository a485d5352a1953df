package frontdoor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"

	"github.com/llm-kit-go/llm-kit/adapters/ollama"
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
	if x.exact == nil {
		x.exact = x.read(&x.in)
	}
	return x.exact
}

// translatedFor returns the request as a tier is to get it. One in the tier's own
// dialect is read as Ollama's compatible routes would: what they ignore is no error.
func (x *exchange) translatedFor(t *gateway.Tier) *translation {
	if !x.api.speaks(t) || x.group.upstreams[t].guard == nil || x.in.Sealed && !ollama.Serves(t.Endpoint) {
		return x.translated()
	}
	if x.lenient == nil {
		in := x.in
		in.Lenient = true
		if x.lenient = x.read(&in); x.lenient.err == nil {
			call := x.lenient.call
			if call.Strict = ""; call.ToolChoice == llm.RequireTool {
				call.ToolChoice = ""
			}
		}
	}
	return x.lenient
}

func (x *exchange) read(in *wire.Inbound) *translation {
	t := &translation{}
	t.call, t.writer, t.err = x.api.server.Translate(in)
	return t
}

// translate makes the request in the tier's dialect, and writes the reply in the client's.
func (x *exchange) translate(ctx context.Context, t *gateway.Tier, u *upstream, maxTokens int) (*llm.Usage, error) {
	req, err := x.requestFor(t, maxTokens)
	if err != nil {
		return nil, err
	}
	var events iter.Seq2[llm.Event, error]
	if u.ollama != nil {
		events = u.ollama.Stream(ctx, req)
	} else {
		reply, err := x.post(ctx, u, req)
		if err != nil {
			return nil, err
		}
		defer reply.Close()
		events = u.guard.Watch(ctx, req, responses.ShowCuts(t.Provider, maxTokens, wire.Decode(flushing{reply, &x.client}, u.codec.NewDecoder())))
	}
	read := x.translatedFor(t)
	oneCall, writer, out := read.call.OneCall, read.writer, x.client.out
	for ev, err := range events {
		if e, ok := errors.AsType[*llm.Error](err); ok && e.Response != nil {
			return e.Response.Usage, err
		} else if err != nil {
			return nil, err
		}
		resp := ev.Response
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
		if u.ollama != nil { // Its reads are not ours to flush before.
			if err := x.client.flush(); err != nil {
				return nil, err
			}
		}
	}
	return nil, wire.Errorf(llm.Truncated, "the reply ended without a response")
}

func (x *exchange) requestFor(t *gateway.Tier, maxTokens int) (llm.Request, error) {
	read := x.translatedFor(t)
	if read.err != nil {
		return llm.Request{}, read.err
	}
	req, err := read.call.For(t.Dialect)
	if err != nil {
		return req, err
	}
	if read == x.lenient && t.Dialect == llm.DialectChat {
		for _, name := range []string{"frequency_penalty", "presence_penalty", "reasoning"} { // Ollama reads these too.
			if value := x.in.Fields.Get(name); wire.Present(value) {
				req.Extras[name] = value
			}
		}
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
