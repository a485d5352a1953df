// Package gateway decides what the front door does with a request: whose it is,
// whether its limits allow it, which server takes it and what it cost. It knows
// nothing of HTTP, and leaves prices, classes and error kinds to package route.
package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/route"
)

// Config is how requests wait.
type Config struct {
	// SpillAfter is how long a full tier is waited for, before the next may serve.
	SpillAfter time.Duration
	// QueueLength limits the requests that wait for one group. Zero means 1,024.
	QueueLength int
	// QueueWait limits each wait of a request. Zero means 5 minutes.
	QueueWait time.Duration
}

// Gateway shares servers among requests. It is safe for concurrent use.
type Gateway struct {
	cfg Config

	mu sync.Mutex
	// These outlive the groups that use them, so that a reload forgets no request.
	loads  map[string]*load
	queues map[string]*queue
}

// New returns a gateway with no groups yet: see [Gateway.Groups].
func New(cfg Config) *Gateway {
	cfg.QueueLength, cfg.QueueWait = cmp.Or(cfg.QueueLength, 1024), cmp.Or(cfg.QueueWait, 5*time.Minute)
	return &Gateway{cfg: cfg, loads: map[string]*load{}, queues: map[string]*queue{}}
}

// Group is the models that answer to one name. It does not change once made.
type Group struct {
	Name string
	// Tiers are in the order that they are tried.
	Tiers []*Tier
	queue *queue
}

// Tier is one model of a group.
type Tier struct {
	route.Entry
	Terms *route.Terms
	// Off says why the tier is never used, if it is not.
	Off string

	unbounded string
	load      *load
}

// load is what goes on at one server.
type load struct {
	inFlight int
	users    map[string]int
	// A server that failed is passed over until restUntil. Unless it asked for that
	// itself, it is still tried when there is no other.
	restUntil time.Time
	askedRest bool
	failure   string
	failedAt  time.Time
}

// Consents are the classes that a group may use.
type Consents struct {
	// Always applies to every tier, and Spill also to those that come after a local one.
	Always, Spill route.Consent
}

// Groups sorts the entries that have a group into groups, by name.
func (g *Gateway) Groups(router *route.Router, entries []route.Entry, consents Consents) []*Group {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e route.Entry) bool { return e.Group == "" })
	for i := range entries {
		entries[i].Order = max(entries[i].Order, 1)
	}
	slices.SortFunc(entries, func(a, b route.Entry) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Order, b.Order), cmp.Compare(a.ID, b.ID))
	})
	g.mu.Lock()
	defer g.mu.Unlock()
	var groups []*Group
	for _, e := range entries {
		if len(groups) == 0 || groups[len(groups)-1].Name != e.Group {
			g.queues[e.Group] = cmp.Or(g.queues[e.Group], &queue{})
			groups = append(groups, &Group{Name: e.Group, queue: g.queues[e.Group]})
		}
		l := cmp.Or(g.loads[e.ID], &load{users: map[string]int{}})
		g.loads[e.ID], l.restUntil = l, time.Time{} // What made it fail may just have been mended.
		terms, group := router.Terms(e), groups[len(groups)-1]
		group.Tiers = append(group.Tiers, &Tier{Entry: e, Terms: terms, unbounded: terms.Unbounded(), load: l})
	}
	for _, group := range groups {
		for _, t := range group.Tiers {
			t.Off = group.whyOff(t, consents)
		}
	}
	return groups
}

func (g *Group) whyOff(t *Tier, consents Consents) string {
	class := t.Terms.Class().Class
	afterLocal := slices.ContainsFunc(g.Tiers, func(other *Tier) bool {
		return other.Order <= t.Order && other.Terms.Class().Class == route.Local
	})
	switch {
	case t.Disabled:
		return route.DisabledReason
	case !consents.Always.Allows(class):
		return fmt.Sprintf("consent excludes %s models", class)
	case class == route.Metered && afterLocal && !consents.Spill.Allows(class):
		return "consent excludes spilling from a local model to a metered one: run llm-kit consent set --metered on, or start with --allow local,metered"
	}
	return ""
}

// Status is what a tier is doing.
type Status struct {
	InFlight int
	// Users names the callers of the requests in flight.
	Users   []string
	Resting bool
	// Failure is the kind of the latest failure, if there was one, and FailedAt its time.
	Failure  string
	FailedAt time.Time
}

// Status returns what a tier is doing.
func (g *Gateway) Status(t *Tier) Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := t.load
	s := Status{InFlight: l.inFlight, Users: []string{}, Resting: time.Now().Before(l.restUntil), Failure: l.failure, FailedAt: l.failedAt}
	for user, n := range l.users {
		s.Users = append(s.Users, slices.Repeat([]string{user}, n)...)
	}
	slices.Sort(s.Users)
	return s
}

// Waiting returns the length of a group's queue.
func (g *Gateway) Waiting(group *Group) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return group.queue.length
}
