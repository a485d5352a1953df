package route

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// DefaultMaxOutput is the output cap of a metered call under a budget, when
// neither the request nor the entry gives one.
const DefaultMaxOutput = 4096

// longPrompt is the length in tokens past which several makers charge up to
// double. The list of prices does not say which, so there a list price is a floor.
const longPrompt = 200_000

// ErrUnbounded refuses, under a cap, a call whose cost has no upper bound.
var ErrUnbounded = errors.New("its cost cannot be bounded, so the cap could not hold")

// CostSource is how an outcome's cost is known. It is empty when it is not.
type CostSource string

// The sources of a cost.
const (
	CostFree     CostSource = "free"       // The call was not metered, or was turned away.
	CostReported CostSource = "provider"   // The provider named it.
	CostPriced   CostSource = "price"      // Reported tokens at the entry's own price.
	CostListed   CostSource = "list-price" // Reported tokens at the maker's published price.
)

// tariff is how an entry's calls are priced. With no source there is no price.
type tariff struct {
	budget.Price
	source CostSource
	// window is the model's context window, where only that limits its output.
	window int
	// margin is how many times the price a call may cost.
	margin money.USD
}

// Price returns what the entry's tokens cost and how that is known. The source
// is empty if it is not.
func (r *Router) Price(e Entry) (budget.Price, CostSource) {
	t := r.tariff(&e, e.Class().Class)
	return t.Price, t.source
}

func (r *Router) tariff(e *Entry, class Class) tariff {
	switch {
	case e.upstream != nil:
		return r.tariff(e.upstream, class)
	case class == Local || class == Subscription || e.Billing.Unmetered && e.tiers == nil:
		return tariff{source: CostFree}
	case e.Price != nil:
		return r.priced(e, e.Price, CostPriced)
	case r.cfg.ListPrice != nil && e.atOwnHost():
		if price := r.cfg.ListPrice(e.Kind, e.Model); price != nil {
			return r.priced(e, price, CostListed)
		}
	}
	return tariff{}
}

// Window returns the entry's context window in tokens: its own, or else the
// listed one. It is zero if neither is known.
func (r *Router) Window(e *Entry) int {
	if e.ContextWindow == 0 && r.cfg.ListWindow != nil {
		return r.cfg.ListWindow(e.Kind, e.Model)
	}
	return e.ContextWindow
}

func (r *Router) priced(e *Entry, price *budget.Price, source CostSource) tariff {
	t := tariff{Price: *price, source: source, margin: 1}
	if e.UncappedReasoning {
		t.window = r.Window(e)
	}
	if e.Kind == kindOpenRouter {
		t.margin = routerMargin
	}
	return t
}

// bound works out the target's worst case. Under a cap it makes sure that there
// is one, and gives the request the output cap on which it rests.
func (t *target) bound(capped bool) error {
	if t.tariff.source == CostFree {
		return nil
	}
	if capped {
		if why := t.unbounded(); why != "" {
			return fmt.Errorf("%w: %s, or run without a cap (--budget none)", ErrUnbounded, why)
		}
		t.request.MaxTokens = cmp.Or(t.request.MaxTokens, DefaultMaxOutput)
	}
	if t.tariff.source != "" && !t.IsHarness() {
		t.worst = t.tariff.worst(budget.InputBound(t.request), int64(t.request.MaxTokens))
	}
	return nil
}

func (t tariff) worst(input, output int64) money.USD {
	output = max(output, int64(t.window))
	if t.source == CostListed && input > longPrompt {
		return 2 * t.margin * t.Most(input, output)
	}
	return t.margin * t.Most(input, output)
}

// unbounded says why the target has no worst case and what would give it one.
func (t *target) unbounded() string {
	switch {
	case t.door != nil && t.upstream == nil:
		return "" // The door prices each call, by the model that the CLI names.
	case t.IsHarness() && t.door == nil:
		return "this coding CLI is metered (" + t.class.Reason + ") and makes calls of its own: use a subscription login or an HTTP model" + t.wayThroughDoor()
	case t.tariff.source == "":
		return "it is metered and has no price: give its registry entry a price, or billing: {mode: unmetered, owner: self} if it is free"
	case cmp.Or(t.upstream, &t.Entry).UncappedReasoning && t.tariff.window == 0:
		return "only its context window limits its reasoning: give its registry entry a context_window"
	case strings.HasSuffix(t.Model, ":online") || strings.Contains(t.Model, "-search"):
		return "it runs a search that is billed apart: choose another model"
	}
	for _, name := range slices.Sorted(maps.Keys(t.request.Extras)) {
		if why := t.unboundedExtra(name, t.request.Extras[name]); why != "" {
			return why
		}
	}
	return ""
}

func (t *target) wayThroughDoor() string {
	if t.Kind == KindCursor || t.upstream != nil {
		return ""
	}
	return ", or give its registry entry an endpoint"
}

// cost settles a try. What is not known to be unspent stays held.
func (t *target) cost(out *Outcome) (budget.Cost, CostSource) {
	switch {
	case out.Itemised:
		return out.Cost, out.CostSource
	case out.Response == nil:
		return t.settle(t.worst, nil, out.Err)
	}
	return t.settle(t.worst, out.Response.Usage, out.Err)
}

func (t *target) settle(worst money.USD, reported *llm.Usage, err *llm.Error) (budget.Cost, CostSource) {
	if t.tariff.source == CostFree || err != nil && err.Unbilled {
		return budget.Cost{}, CostFree
	}
	var usage llm.Usage
	if reported != nil {
		usage = *reported
	}
	if usage.Cost != nil && (t.ReportsCost || t.FrontDoor) && !usage.Partial {
		return budget.Cost{Spent: *usage.Cost}, CostReported
	}
	if t.tariff.source == "" {
		if usage.Cost != nil { // An estimate, which is better than nothing.
			return budget.Cost{Held: *usage.Cost}, ""
		}
		return budget.Cost{}, ""
	}
	spent := t.tariff.Cost(usage)
	switch {
	case usage.Partial || usage.Prompt() == 0: // No prompt is free, so zero means uncounted.
		return budget.Cost{Spent: spent, Held: max(worst-spent, 0)}, ""
	case t.tariff.source == CostListed && usage.Prompt() > longPrompt:
		return budget.Cost{Spent: spent, Held: spent}, CostListed
	}
	return budget.Cost{Spent: spent}, t.tariff.source
}
