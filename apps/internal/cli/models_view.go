package cli

import (
	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// notProbed stands in a table for the class of a coding CLI whose login was not looked at.
const notProbed = "by its login"

// entryKind is the coarse kind that programs branch on. The registry's own is "provider".
func entryKind(e route.Entry) string {
	if e.IsHarness() {
		return "harness"
	}
	return "transport"
}

func viewEntry(e route.Entry) map[string]any {
	view := map[string]any{"kind": entryKind(e), "provider": e.Kind, "adapter": e.Adapter(), "model": orNull(e.Model), "name": orNull(e.Name)}
	if e.IsHarness() {
		view["harness"], view["effort"] = e.Kind, orNull(e.DefaultEffort)
		if e.Via != "" {
			view["endpoint"] = e.Via
		}
		return view
	}
	view["base_url"], view["key_env"], view["frontdoor"] = orNull(e.BaseURL), orNull(e.KeyEnv), e.FrontDoor
	view["reasoning_effort"], view["effort_delivery"] = orNull(e.DefaultEffort), viewDelivery(e)
	billing := map[string]any{}
	if e.Billing.Unmetered {
		billing["mode"] = "unmetered"
	} else if e.ReportsCost {
		billing["mode"] = "provider-reported"
	}
	if e.Billing.SelfOwned {
		billing["owner"] = "self"
	}
	if len(billing) > 0 {
		view["billing"] = billing
	}
	return view
}

func viewDelivery(e route.Entry) map[string]any {
	return map[string]any{"deliverable": e.TakesEffort() || e.IsHarness() && e.Kind != route.KindCursor, "style": orNull(string(e.Effort))}
}

// sentEffort returns the effort that a call with none of its own would send.
func sentEffort(e route.Entry) string {
	if e.IsHarness() {
		return e.DefaultEffort
	}
	return wire.Effort(e.Provider, llm.Request{Effort: e.DefaultEffort})
}

func consentNote(choice route.ConsentChoice) map[string]any {
	return map[string]any{"optional": true, "in_use": choice.Policy, "scope": orNull(choice.Scope)}
}

func viewClass(c route.Classified) map[string]any {
	return map[string]any{"class": orNull(string(c.Class)), "reason": c.Reason}
}
