package route

import (
	"context"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/harness"
)

// Class is who pays for a call. It is empty for a coding CLI that was not probed.
type Class string

// The cost classes.
const (
	Local        Class = "local"        // The user's own machine.
	Subscription Class = "subscription" // A plan that the user already pays for.
	Metered      Class = "metered"      // Paid by use, or not shown to be otherwise.
)

// Classes lists the cost classes.
var Classes = []Class{Local, Subscription, Metered}

// Classified is a cost class and the reason for it.
type Classified struct {
	Class  Class  `json:"class"`
	Reason string `json:"reason"`
	// Unavailable means that a coding CLI is not installed or not logged in.
	Unavailable bool `json:"-"`
	// account is the API key that a coding CLI would spend, if it is known.
	account harness.Account
}

// Class returns what can be told of the entry's class without running anything.
func (e *Entry) Class() Classified {
	class, reason := Metered, "it is billed by use, or its billing is not declared"
	switch {
	case e.upstream != nil:
		inner := e.upstream.Class()
		class, reason = inner.Class, "it runs on "+e.Via+", and there "+inner.Reason
	case len(e.tiers) > 0 && e.Price == nil:
		return classOfTiers(e.tiers)
	case e.IsHarness():
		class, reason = "", "its login was not probed"
	case e.Kind == KindReplay:
		class, reason = Local, "it replays recorded answers"
	case e.Billing.Unmetered && e.Billing.SelfOwned:
		class, reason = Local, "it is declared unmetered and self-owned"
	case e.Billing.Unmetered:
		reason = "it is declared unmetered, but not self-owned"
	case e.Price != nil:
		reason = "it declares a price"
	case !e.SelfHosted || e.ReportsCost:
	case !e.onLoopback():
		reason = "it is on another machine, and its billing is not declared"
	case namesCloud(e.Model):
		reason = "it names a cloud model"
	default:
		class, reason = Local, "it is a local server on this machine"
	}
	return Classified{Class: class, Reason: reason}
}

// namesCloud reads the suffix as Ollama does, in any case.
func namesCloud(model string) bool {
	model = strings.ToLower(strings.TrimSpace(model))
	return strings.HasSuffix(model, ":cloud") || strings.HasSuffix(model, "-cloud")
}

// classOfTiers goes by the dearest tier, since a front door may spill onto any.
func classOfTiers(tiers []Entry) Classified {
	for i := range tiers {
		if tiers[i].Class().Class != Local {
			return Classified{Class: Metered, Reason: "its tier " + tiers[i].ID + " is metered"}
		}
	}
	return Classified{Class: Local, Reason: "all its tiers are local"}
}

// Classify returns the entry's class. For a coding CLI it probes the login that
// a run in dir would use, once for the life of the router.
func (r *Router) Classify(ctx context.Context, e Entry, dir string) Classified {
	if class := e.Class(); class.Class != "" {
		return class
	}
	return r.probe(ctx, e, dir)
}

func (r *Router) probe(ctx context.Context, e Entry, dir string) Classified {
	class, err := r.probes.get(e.Kind+"\x00"+dir, func() (Classified, error) {
		backend, err := r.open(ctx, e)
		if err != nil {
			return Classified{}, err
		}
		billing := backend.Runner.Probe(ctx, dir)
		if billing.Class == harness.Subscription {
			return Classified{Class: Subscription, Reason: billing.Reason}, ctx.Err()
		}
		return Classified{Metered, billing.Reason, billing.Class == harness.Unavailable, billing.Account}, ctx.Err()
	})
	if err != nil {
		return Classified{Class: Metered, Reason: err.Error(), Unavailable: true}
	}
	return class
}
