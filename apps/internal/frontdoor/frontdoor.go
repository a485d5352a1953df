// Package frontdoor serves the model APIs over HTTP, in front of the registry's
// groups. Package gateway makes the decisions, and package wire reads and writes
// the dialects. This one moves the bytes.
package frontdoor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Config is what a [Door] needs.
type Config struct {
	gateway.Config
	// Keys finds the upstreams' keys, and its Env the user's files. Required.
	Keys kit.Keys
	// Consent restricts every tier. Without it, only a spill from a local tier to a
	// metered one is restricted, by the user's policy.
	Consent route.ConsentChoice
	// Meter is required to serve. The caller closes it, after the last request.
	Meter *gateway.Meter
	// AccessLog, if set, gets a line of JSON for each request, in one call of Write.
	// It must be safe for concurrent use.
	AccessLog io.Writer
	// Pacer, if set, makes the entries' rate limits hold across machines.
	Pacer store.Pacer
}

// Door is the front door, as an [http.Handler]. It counts on the timeouts of [NewServer].
type Door struct {
	cfg     Config
	models  modelHandler
	table   atomic.Pointer[table]
	metrics metrics
}

// table is one reading of the user's files.
type table struct {
	router *route.Router
	groups []*group
	byName map[string]*group
	// untagged lists the HTTP entries that are in no group.
	untagged []string
}

// New reads the registry and finds the upstreams' keys. It makes no connection.
func New(ctx context.Context, cfg Config) (*Door, error) {
	d := &Door{cfg: cfg}
	d.models.gateway, d.models.host = gateway.New(cfg.Config), d
	return d, d.Reload(ctx)
}

// Reload reads the user's files again. Requests in flight end as they began, and
// still count against max_parallel. After an error, nothing has changed.
func (d *Door) Reload(ctx context.Context) error {
	env := d.cfg.Keys.Env
	registry, err := kit.LoadRegistry(env)
	if err != nil {
		return err
	}
	var consents gateway.Consents
	if consents.Always, err = env.Consent(d.cfg.Consent); err != nil {
		return err
	}
	if consents.Spill, err = env.Consent(d.cfg.Consent.Or(route.ConsentChoice{Policy: true})); err != nil {
		return err
	}
	t := &table{router: kit.NewRouter(kit.Backends{Keys: d.cfg.Keys, Registry: registry}, nil), byName: map[string]*group{}, untagged: []string{}}
	t.router.PaceBy(d.cfg.Pacer)
	for _, g := range d.models.gateway.Groups(t.router, registry.Own(), consents) {
		opened, err := openGroup(ctx, d.cfg.Keys, g)
		if err != nil {
			return err
		}
		t.groups, t.byName[g.Name] = append(t.groups, opened), opened
	}
	for _, e := range registry.Own() {
		if e.Group == "" && e.BaseURL != "" {
			t.untagged = append(t.untagged, e.ID)
		}
	}
	d.table.Store(t)
	return nil
}

// ErrNoGroups means that the registry gives the front door nothing to serve.
var ErrNoGroups = errors.New("no registry entry is in a group: give each model to serve a line such as routing: {group: writer}")

// Tiers returns every tier, in order, and the ids of the HTTP entries that are in no group.
func (d *Door) Tiers() (tiers []*gateway.Tier, untagged []string) {
	t := d.table.Load()
	for _, g := range t.groups {
		tiers = append(tiers, g.Tiers...)
	}
	return tiers, t.untagged
}

func (d *Door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	caller, err := d.cfg.Meter.Caller(r.Context(), secretOf(r))
	switch {
	case caller == nil && r.URL.Path == "/health":
		d.alive(w) // A load balancer has no key, and learns nothing more.
	case caller == nil:
		d.metrics.unauthorized.Add(1)
		turnAway(w, r, err)
	case r.Method == http.MethodGet && d.report(w, r, caller):
	default:
		d.models.serve(w, r, caller)
	}
}

func secretOf(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token != "" && strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return r.Header.Get("X-Api-Key")
}

func (d *Door) ready() error { return d.cfg.Meter.Ready() }

// group gives the same answer for a group that is not the caller's as for one that does not exist.
func (d *Door) group(_ context.Context, caller *gateway.Caller, name string) (*group, error) {
	if g := d.table.Load().byName[name]; g != nil && caller.MayUse(name) {
		return g, nil
	}
	return nil, &fault{status: http.StatusNotFound, code: "model_not_found",
		message: fmt.Sprintf("this key has no model %.80q: GET /v1/models lists those that it has", name)}
}

func (d *Door) finished(x *exchange) {
	r := meter.Request{
		At: x.began, Key: x.caller.Name, Status: x.status, Failure: x.failure(), Latency: x.took,
		Usage: x.outcome.Usage, Spent: x.outcome.Cost.Spent, Held: x.outcome.Cost.Held,
	}
	if x.group != nil {
		r.Group = x.group.Name
	}
	if x.outcome.Tier != nil {
		r.Model = x.outcome.Tier.ID
	}
	d.cfg.Meter.Record(r)
	d.metrics.count(&r)
	if d.cfg.AccessLog != nil {
		line := newBuffer()
		defer line.free()
		line.data = appendAccess(line.data, &r, x)
		_, _ = d.cfg.AccessLog.Write(line.data) // A log that fails must not fail the request.
	}
}
