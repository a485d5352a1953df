package route

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

const (
	kindOpenRouter = "openrouter"
	// routerMargin is how many times the entry's price OpenRouter may charge. It
	// picks among providers whose prices differ, and an exact limit would often leave none.
	routerMargin = 2
)

// pins returns the fields that overrule those defaults of a service, or of the
// user's account there, that would cut a prompt or raise a price. Given returns
// the request's own value of a field, or nil.
func (t *target) pins(capped bool, given func(name string) []byte) map[string]json.RawMessage {
	switch {
	case t.Kind == kindOpenRouter:
		return t.routerPins(capped && t.tariff.source != CostFree, given)
	case capped && t.tariff.source == CostListed && strings.HasPrefix(t.Kind, "openai"):
		// Left to itself, the tier is the project's, which may be a dearer one.
		if tier := string(given("service_tier")); tier == "" || tier == `"auto"` || tier == "null" {
			return map[string]json.RawMessage{"service_tier": []byte(`"default"`)}
		}
	}
	return nil
}

func (t *target) routerPins(capped bool, given func(name string) []byte) map[string]json.RawMessage {
	// A small model's prompt would lose its middle, and an account can have every call search the web.
	const whole, offline = `{"id":"context-compression","enabled":false}`, `{"id":"web","enabled":false}`
	pins, plugins := map[string]json.RawMessage{}, whole
	if capped {
		pins["provider"], plugins = withMaxPrice(given("provider"), routerMargin*t.tariff.Input, routerMargin*t.tariff.Output), whole+","+offline
	}
	if own := string(given("plugins")); own == "" || own == "null" || own == "[]" {
		pins["plugins"] = []byte("[" + plugins + "]")
	}
	return pins
}

// withMaxPrice limits the prices in OpenRouter's routing preferences. A lower limit stays.
func withMaxPrice(preferences []byte, input, output money.USD) json.RawMessage {
	all := fieldsOf(preferences)
	limits := fieldsOf(all["max_price"])
	for name, most := range map[string]money.USD{"prompt": input, "completion": output, "request": 0} {
		if own, err := money.Parse(strings.Trim(string(limits[name]), `"`)); err == nil {
			most = min(most, own)
		}
		limits[name] = []byte(`"` + most.Decimal() + `"`)
	}
	// Both hold only what was just read as JSON.
	all["max_price"], _ = json.Marshal(limits)
	preferences, _ = json.Marshal(all)
	return preferences
}

// fieldsOf returns an empty map for anything but an object.
func fieldsOf(object []byte) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil || fields == nil {
		return map[string]json.RawMessage{}
	}
	return fields
}

// pinned returns req with the target's pins among its extras.
func (t *target) pinned(req llm.Request, capped bool) llm.Request {
	own := req.Extras
	if pins := t.pins(capped, func(name string) []byte { return own[name] }); len(pins) > 0 {
		req.Extras = make(map[string]json.RawMessage, len(own)+len(pins))
		maps.Copy(req.Extras, own)
		maps.Copy(req.Extras, pins)
	}
	return req
}
