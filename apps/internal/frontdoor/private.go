package frontdoor

import (
	"cmp"
	"context"
	"crypto/subtle"
	"net"
	"net/http"
	"sync"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// maxVisitModels limits the models that one coding CLI may name.
const maxVisitModels = 64

// Private returns the opener of private front doors. Each listens on loopback for
// one try of a coding CLI, takes one key, and charges that try's budget.
func Private(keys kit.Keys) route.Door {
	return func(ctx context.Context, visit route.Visit) (*harness.Upstream, func(), error) {
		listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, nil, err
		}
		p := &private{Visit: visit, keys: keys, secret: gateway.NewSecret(), caller: gateway.Visitor(visit.Tab), groups: map[string]*group{}}
		p.models.gateway, p.models.host = gateway.New(gateway.Config{}), p

		open, shut := context.WithCancel(ctx)
		server := NewServer(p).quiet()
		server.BaseContext = func(net.Listener) context.Context { return open }
		var serving sync.WaitGroup
		serving.Go(func() { _ = server.Run(open, open, listener) }) // If it fails, so does the CLI.
		return &harness.Upstream{URL: "http://" + listener.Addr().String(), Key: p.secret}, func() { shut(); serving.Wait() }, nil
	}
}

type private struct {
	route.Visit
	keys   kit.Keys
	secret string
	caller *gateway.Caller
	models modelHandler

	mu     sync.Mutex
	groups map[string]*group
}

func (p *private) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(secretOf(r)), []byte(p.secret)) != 1 {
		turnAway(w, r, nil)
		return
	}
	p.models.serve(w, r, p.caller)
}

func (*private) ready() error { return nil }

// group serves every name from the visit's entry, so that a CLI's side calls to a
// smaller model cannot reach one that the user did not choose.
func (p *private) group(ctx context.Context, _ *gateway.Caller, name string) (*group, error) {
	e := p.Entry
	e.SetModel(cmp.Or(e.Model, name))
	p.mu.Lock()
	defer p.mu.Unlock()
	if g := p.groups[e.Model]; g != nil {
		return g, nil
	}
	if len(p.groups) == maxVisitModels {
		return nil, &fault{status: http.StatusBadRequest, code: "bad_request", message: "this run has named too many models"}
	}
	e.Group, e.Disabled = e.Model, false
	g, err := openGroup(ctx, p.keys, p.models.gateway.Groups(p.Router, []route.Entry{e}, gateway.Consents{})[0])
	if err == nil {
		p.groups[e.Model] = g
	}
	return g, err
}

func (p *private) finished(x *exchange) {
	switch failure := x.outcome.Err; {
	case x.status == statusLeft:
	case failure == nil && x.fault != nil && x.fault.status/100 == 4 && x.fault.status != http.StatusTooManyRequests:
		p.Tab.Note(&llm.Error{Kind: llm.BadRequest, Message: x.fault.message})
	default:
		p.Tab.Note(failure)
	}
}
