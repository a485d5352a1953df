package frontdoor

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/overflow"
	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/adapters/wire/sse"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// maxPreamble is how much of a stream is held back while none of it is output.
const maxPreamble = 1 << 20

// forward sends the request on in the client's own dialect, and the reply back undecoded.
func (x *exchange) forward(ctx context.Context, t *gateway.Tier, u *upstream, maxTokens int) (*llm.Usage, error) {
	if u.guard == nil || x.api.bare {
		return x.pass(ctx, t, u, maxTokens)
	}
	var least int64
	if read := x.translatedFor(t); read.err == nil {
		least = overflow.LeastTokens(read.call.Request)
	}
	usage, err := x.pass(ctx, t, u, maxTokens)
	if err != nil {
		return usage, err
	}
	if cut := u.guard.Check(ctx, least, usage); cut != nil {
		x.client.out.data = x.client.out.data[:0] // It holds a stream's end marker, which would pass for a clean finish.
		return usage, cut
	}
	return usage, nil
}

// pass makes the request, and leaves the last of the reply unsent.
func (x *exchange) pass(ctx context.Context, t *gateway.Tier, u *upstream, maxTokens int) (_ *llm.Usage, err error) {
	body := bufferFor(len(x.in.Body))
	body.data = x.in.Fields.Append(body.data, x.edits(t, u, maxTokens))
	var reply io.ReadCloser
	if x.api.path == "embeddings" && u.ollama != nil {
		reply, err = u.ollama.Embed(ctx, bytes.Clone(body.data))
	} else {
		reply, err = u.forwarder.Post(ctx, x.api.path, x.passedHeaders(), body.data)
	}
	if body.free(); err != nil {
		return nil, err
	}
	defer reply.Close()
	if x.stream {
		return x.relay(reply, t, u)
	}
	out := x.client.out
	if out.data, err = wire.ReadInto(out.data, reply); err != nil {
		return nil, err
	}
	decoder := u.codec
	if x.api.path == "embeddings" && t.Dialect != llm.DialectChat {
		decoder = chat.New(u.endpoint) // Their usage has that dialect's names.
	}
	var usage *llm.Usage
	if usage, x.fields, err = wire.Judge(x.fields[:0], out.data, decoder.NewDecoder(), x.api.bare); err == nil {
		if restated := restateCost(x.fields, t); restated != nil {
			out.data = append(out.data[:0], restated...)
		}
	}
	return usage, err
}

func (x *exchange) edits(t *gateway.Tier, u *upstream, maxTokens int) []jsonscan.Edit {
	edits := append(make([]jsonscan.Edit, 0, 8), u.edits...)
	if x.api.bare {
		return edits
	}
	edits = x.api.server.Forward(edits, &x.in, wire.Fitting{Provider: t.Provider, MaxTokens: maxTokens, DefaultEffort: t.DefaultEffort})
	for name, value := range t.Terms.Pins(x.caller.Capped(), func(name string) []byte {
		if own := x.in.Fields.Get(name); own != nil {
			return own
		}
		return t.Extras[name]
	}) {
		edits = append(edits, jsonscan.Edit{Name: name, Value: value})
	}
	for _, extra := range u.extras {
		if x.in.Fields.Get(extra.Name) == nil {
			edits = append(edits, extra)
		}
	}
	for _, name := range wire.CapFields { // Only the one that was just set may remain.
		edits = append(edits, jsonscan.Edit{Name: name})
	}
	return edits
}

// passedHeaders returns the client's headers that are part of the dialect. No other goes upstream.
func (x *exchange) passedHeaders() (passed map[string]string) {
	for _, name := range [...]string{"Anthropic-Version", "Anthropic-Beta", "Openai-Beta"} {
		if values := x.request.Header[name]; len(values) > 0 {
			if passed == nil {
				passed = map[string]string{}
			}
			passed[name] = strings.Join(values, ",")
		}
	}
	return passed
}

func (x *exchange) relay(reply io.Reader, t *gateway.Tier, u *upstream) (*llm.Usage, error) {
	// We always ask for usage, and a client that did not may trip over a chunk without choices.
	hideUsage := x.api.dialect == llm.DialectChat && !chat.WantsUsage(&x.in)
	out := x.client.out
	usage, err := wire.Relay(flushing{reply, &x.client}, u.codec.NewDecoder(), func(ev sse.Event, output, notable bool) {
		if notable && bytes.Contains(ev.Data, []byte(`"usage"`)) {
			x.fields, _ = jsonscan.Object(x.fields[:0], ev.Data, nil)
			if hideUsage && x.fields.Get("usage") != nil && !wire.Present(x.fields.Get("choices")) {
				return
			}
			if restated := restateCost(x.fields, t); restated != nil {
				ev.Data = restated
			}
		}
		if out.data = sse.Append(out.data, ev.Name, ev.Data); output || len(out.data) > maxPreamble {
			x.show()
		}
	})
	if err == nil {
		x.show()
	}
	return usage, err
}

// flushing sends what the client is owed before each wait for the upstream. So
// events that arrive together leave together, and none waits for a later one.
type flushing struct {
	upstream io.Reader
	client   *client
}

func (f flushing) Read(p []byte) (int, error) {
	if err := f.client.flush(); err != nil {
		return 0, err
	}
	return f.upstream.Read(p)
}

// restateCost returns a reply with only such a cost as a client may believe, or nil if it has no other.
func restateCost(reply jsonscan.Members, t *gateway.Tier) []byte {
	usage := reply.Get("usage")
	edits := []jsonscan.Edit{{Name: "cost"}, {Name: "cost_source"}, {Name: "cost_in_usd_ticks"}}
	switch {
	case usage == nil || t.ReportsCost || t.FrontDoor:
		return nil
	case t.Terms.Free():
		edits[0].Value, edits[1].Value = []byte("0.0"), []byte(`"registry-unmetered"`)
	case !bytes.Contains(usage, []byte(`"cost`)):
		return nil
	}
	fields, err := jsonscan.Object(make(jsonscan.Members, 0, 8), usage, nil)
	if err != nil {
		return nil
	}
	return reply.Append(make([]byte, 0, 1024), []jsonscan.Edit{{Name: "usage", Value: fields.Append(make([]byte, 0, 2*len(usage)+64), edits)}})
}
