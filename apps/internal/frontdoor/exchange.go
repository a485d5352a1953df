package frontdoor

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/ollama"
	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/jsonscan"
	"github.com/llm-kit-go/llm-kit/adapters/wire/sse"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// exchange is one request to a model, and its answer. It is the request's [gateway.Carrier].
type exchange struct {
	request *http.Request
	api     *api
	caller  *gateway.Caller
	client  client
	began   time.Time

	// body is nil once no further try can need it. In points into it.
	body   *buffer
	bodies *bodies
	in     wire.Inbound
	user   string
	stream bool
	group  *group

	// The translations are made when they are first needed.
	exact, lenient *translation
	// fields is room for those of a reply.
	fields jsonscan.Members

	outcome gateway.Outcome
	fault   *fault
	status  int
	took    time.Duration
}

func (x *exchange) begin(w http.ResponseWriter, r *http.Request, api *api, caller *gateway.Caller, bodies *bodies) {
	x.request, x.api, x.caller, x.bodies = r, api, caller, bodies
	x.client, x.began, x.status = client{w: w, out: newBuffer()}, time.Now(), http.StatusOK
}

// end keeps only the room for fields, for the next request.
func (x *exchange) end() {
	x.dropRequest()
	x.client.out.free()
	clear(x.fields)
	*x = exchange{in: x.in, fields: x.fields[:0]}
}

// dropRequest frees the request's memory, which a long stream would otherwise hold to its end.
func (x *exchange) dropRequest() {
	x.bodies.free(x.body)
	clear(x.in.Fields)
	x.body, x.in, x.exact, x.lenient = nil, wire.Inbound{Fields: x.in.Fields[:0]}, nil, nil
}

// forwards reports whether the request goes to a tier as it is.
func (x *exchange) forwards(t *gateway.Tier) bool {
	if !x.api.bare && ollama.Serves(t.Endpoint) && x.suitsOllama(t) {
		return false
	}
	return x.api.speaks(t) && (x.api.bare || !x.in.Sealed)
}

// suitsOllama reports whether a tier can take the request by Ollama's own API and lose nothing that it would heed.
func (x *exchange) suitsOllama(t *gateway.Tier) bool {
	// A translated reply has no room for the tokens' probabilities.
	if string(x.in.Fields.Get("logprobs")) == "true" {
		return false
	}
	if t.Kind == t.Service() {
		return x.translatedFor(t).err == nil
	}
	// Only its port says that this is Ollama, and another server may heed what Ollama ignores.
	exact := x.translated()
	return exact.err == nil && exact.call.Strict == "" && exact.call.ToolChoice != llm.RequireTool
}

// Check implements [gateway.Carrier].
func (x *exchange) Check(t *gateway.Tier) (err error) {
	switch {
	case ollama.Serves(t.Endpoint) && wire.Present(x.in.Fields.Get("previous_response_id")):
		return errors.New(`Ollama keeps no responses, and would ignore "previous_response_id": send the whole conversation`) //nolint:staticcheck // It is a name.
	case x.forwards(t) && x.caller.Restricted():
		return x.keepsToItsModel()
	case x.forwards(t):
		return nil
	case x.api.bare:
		return fmt.Errorf("/v1/%s cannot be translated for the %s dialect of this model", x.api.path, t.Dialect)
	}
	_, err = x.requestFor(t, 0)
	if e, ok := errors.AsType[*llm.Error](err); ok {
		return errors.New(e.Message)
	}
	return err
}

// keepsToItsModel refuses what would have the upstream call a model outside the group.
func (x *exchange) keepsToItsModel() error {
	const refusal = "this key is limited to some models, and the %s %.80q can reach others: leave it out"
	for _, name := range route.ModelFields {
		if wire.Present(x.in.Fields.Get(name)) {
			return fmt.Errorf(refusal, "field", name)
		}
	}
	if tool := x.in.ModelTool(); tool != "" {
		return fmt.Errorf(refusal, "tool", tool)
	}
	return nil
}

// Unbounded implements [gateway.Carrier].
func (x *exchange) Unbounded(t *gateway.Tier) string {
	if !x.forwards(t) {
		return "" // A translation carries only text, images and the client's own tools.
	}
	for _, field := range x.in.Fields {
		// We set the cap, and Unbounded looks inside the other two.
		if name := string(field.Name); name != "tools" && name != "context_management" && !slices.Contains(wire.CapFields, name) {
			if why := t.Terms.UnboundedField(name, field.Value); why != "" {
				return why
			}
		}
	}
	return x.in.Unbounded(t.FreeFields)
}

func (x *exchange) inputBound() int64 {
	hiddenPrompt := slices.ContainsFunc([]string{"tools", "functions", "response_format", "output_config", "text"},
		func(name string) bool { return x.in.Fields.Get(name) != nil })
	return budget.BodyBound(x.textSize(), x.in.Images, hiddenPrompt)
}

// textSize is the size of the request, less the data of what are surely pictures.
func (x *exchange) textSize() int {
	size := len(x.in.Body)
	if x.in.Images == 0 || x.translated().err != nil {
		return size
	}
	for _, m := range x.exact.call.Messages {
		for _, p := range m.Parts {
			if p.Image != nil {
				size -= base64.StdEncoding.EncodedLen(len(p.Image.Data))
			}
		}
	}
	return size
}

// Send implements [gateway.Carrier].
func (x *exchange) Send(ctx context.Context, t *gateway.Tier, maxTokens int) (*llm.Usage, bool, *llm.Error) {
	u, send := x.group.upstreams[t], x.translate
	if x.forwards(t) {
		send = x.forward
	}
	x.client.w.Header()["X-Frontdoor-Deployment"] = []string{t.ID}
	x.client.out.data = x.client.out.data[:0]
	usage, err := send(ctx, t, u, maxTokens)
	if err == nil {
		return usage, x.client.shown, nil
	}
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok {
		failure = wire.Errorf(llm.Malformed, "%v", err)
	}
	failure.Message = wire.Scrub(failure.Message, u.endpoint)
	return usage, x.client.shown, failure
}

// show commits the client to this try.
func (x *exchange) show() {
	if !x.client.shown {
		x.client.shown = true
		x.dropRequest()
	}
}

// conclude sends the rest of the answer. A stream that failed ends with an error
// event, so that it cannot pass for a whole one.
func (x *exchange) conclude() {
	switch {
	case x.fault != nil && !x.client.shown:
		x.fault.write(x.client.w, x.api.server)
		return
	case x.fault != nil:
		body, event := x.api.server.Fault(x.fault.wire())
		x.client.out.data = sse.Append(x.client.out.data, event, body)
	}
	x.client.finish()
}

// failure returns the kind of error with which the request ended, if any.
func (x *exchange) failure() llm.ErrorKind {
	switch {
	case x.outcome.Err != nil:
		return x.outcome.Err.Kind
	case x.fault != nil:
		return llm.ErrorKind(x.fault.code)
	}
	return ""
}
