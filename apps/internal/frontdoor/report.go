package frontdoor

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// How long /health/backends waits for the upstreams, unless asked otherwise, and at most.
const (
	usualCheckup   = 1500 * time.Millisecond
	longestCheckup = 4 * time.Second
)

// report serves the routes that reach no model, and says whether this is one.
// A caller sees only its own groups.
func (d *Door) report(w http.ResponseWriter, r *http.Request, caller *gateway.Caller) bool {
	t := d.table.Load()
	groups := slices.DeleteFunc(slices.Clone(t.groups), func(g *group) bool { return !caller.MayUse(g.Name) })
	var body wire.Object
	switch path := r.URL.Path; {
	case path == "/v1/models":
		body = listModels(groups)
	case path == "/health":
		body = wire.Object{"status": d.health(), "spill_after_s": d.cfg.SpillAfter.Seconds(), "deployments": d.deployments(groups, false)}
	case path == "/health/backends":
		body = checkBackends(r, t.router, groups)
	case (path == "/who" || path == "/metrics") && caller.Restricted():
		(&fault{status: http.StatusForbidden, code: "forbidden", message: "this route shows other callers, so it needs a key for all groups"}).write(w, serverOf(r))
		return true
	case path == "/who":
		body = wire.Object{"deployments": d.deployments(groups, true)}
	case path == "/metrics":
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stallLimit))
		_, _ = w.Write(d.appendMetrics(nil))
		return true
	default:
		return false
	}
	writeJSON(w, http.StatusOK, wire.JSON(body))
	return true
}

func (d *Door) health() string {
	if d.ready() != nil {
		return "unavailable"
	}
	return "ok"
}

func (d *Door) alive(w http.ResponseWriter) {
	status, health := http.StatusOK, d.health()
	if health != "ok" {
		status = http.StatusServiceUnavailable
	}
	writeJSON(w, status, wire.JSON(wire.Object{"status": health}))
}

// listModels has the fields of both makers' lists.
func listModels(groups []*group) wire.Object {
	models := []wire.Object{}
	for _, g := range groups {
		models = append(models, wire.Object{
			"id": g.Name, "object": "model", "owned_by": "frontdoor", "created": 0,
			"type": "model", "display_name": g.Name, "created_at": time.Unix(0, 0).UTC(),
		})
	}
	return wire.Object{"object": "list", "data": models, "has_more": false}
}

// Describe returns a tier as the routes and the command line show it.
func Describe(t *gateway.Tier) map[string]any {
	return wire.Object{
		"id": t.ID, "group": t.Group, "order": t.Order, "max_parallel": orNull(t.MaxParallel),
		"class": t.Terms.Class().Class, "off": orNull(t.Off),
	}
}

func (d *Door) deployments(groups []*group, withUsers bool) []wire.Object {
	list := []wire.Object{}
	for _, g := range groups {
		for _, t := range g.Tiers {
			view, s := Describe(t), d.models.gateway.Status(t)
			view["in_flight"], view["resting"] = s.InFlight, s.Resting
			view["last_error"], view["last_error_at"] = orNull(s.Failure), orNull(s.FailedAt.UTC())
			if withUsers {
				view["users"] = s.Users
			}
			list = append(list, view)
		}
	}
	return list
}

func orNull[T comparable](v T) any {
	if v == *new(T) {
		return nil
	}
	return v
}

// checkBackends asks each tier that is in use for its models. A group is reachable if any tier is.
func checkBackends(r *http.Request, router *route.Router, groups []*group) wire.Object {
	checkup := route.Checkup{Timeout: usualCheckup}
	if ms, err := strconv.ParseUint(r.URL.Query().Get("budget_ms"), 10, 32); err == nil && ms > 0 {
		checkup.Timeout = min(time.Duration(ms)*time.Millisecond, longestCheckup)
	}
	var entries []route.Entry
	for _, g := range groups {
		for _, t := range g.Tiers {
			if t.Off == "" {
				entries = append(entries, t.Entry)
			}
		}
	}
	found, byName := router.Examine(r.Context(), checkup, entries...), wire.Object{}
	for _, g := range groups {
		status, list := route.NotReachable, []wire.Object{}
		for _, t := range g.Tiers {
			health := route.Health{Reach: route.Unchecked, Checked: "none", Detail: t.Off}
			if t.Off == "" {
				health, found = found[0], found[1:]
			}
			if status != route.Reachable && health.Reach != route.NotReachable && t.Off == "" {
				status = health.Reach
			}
			list = append(list, wire.Object{"id": t.ID, "status": health.Reach, "checked": health.Checked, "detail": health.Detail})
		}
		byName[g.Name] = wire.Object{"status": status, "deployments": list}
	}
	return wire.Object{"protocol": 1, "frontdoor_status": "ok", "checked_at": time.Now().UTC(), "groups": byName}
}
