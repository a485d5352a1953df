package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/harness"
)

// Adapter returns the name under which results report what serves the entry.
func (e *Entry) Adapter() string {
	switch {
	case e.IsHarness():
		return e.Kind + "-cli"
	case e.Kind == KindReplay:
		return e.Kind
	}
	return "openrouter" // Programs know every HTTP service by this name.
}

// Modes lists how the entry can be called: for an answer, and to work in a directory.
func (e *Entry) Modes() []string {
	switch e.Kind {
	case KindCodex:
		return []string{"completion", "workspace"}
	case KindCursor: // It cannot be denied its tools.
		return []string{}
	}
	return []string{"completion"}
}

// EnforcesSchema reports whether the entry's model can be held to a schema as it writes.
func (e *Entry) EnforcesSchema() bool {
	return e.NativeSchema || e.Kind == KindClaude || e.Kind == KindCodex
}

// Capabilities is what an entry can be asked for, as decoded JSON. It says what is
// sent, and not what is obeyed.
type Capabilities map[string]any

// commonParams are the options that are dropped where they are not delivered.
var commonParams = []string{
	"max_tokens", "temperature", "timeout_s", "max_retries", "effort", "cwd", "allowed_tools", "disallowed_tools",
	"system_prompt_mode", "user_cache_prefix", "client_id", "extras",
}

// Capabilities describes an entry. It starts no process, and reads no HTTP service's key.
func (r *Router) Capabilities(ctx context.Context, e Entry) (Capabilities, error) {
	// An HTTP model is offered no tools but the caller's own.
	can := harness.Capabilities{SystemMode: "native-role", Guarantees: []harness.Guarantee{harness.FilesystemWrite, harness.ShellExec, harness.SubagentSpawn}}
	params := map[string]bool{"timeout_s": true}
	if e.IsHarness() {
		backend, err := r.open(ctx, e)
		if err != nil {
			return nil, err
		}
		can, params["cwd"] = backend.Runner.Capabilities(), true
		for _, p := range can.Params {
			params[string(p)] = true
		}
	} else {
		for _, p := range []string{"max_tokens", "temperature", "max_retries", "user_cache_prefix", "client_id", "extras"} {
			params[p] = true
		}
		if e.TakesEffort() {
			params["effort"] = true
		}
	}
	structured := map[string]any{"mode": "passthrough", "result": "text", "contract_delivery": "prompt", "policies": []string{"validated-result", "text-only"}}
	if e.EnforcesSchema() {
		structured["mode"], structured["result"], structured["contract_delivery"] = "native", "parsed", "native"
		structured["policies"] = []string{"native-required", "validated-result", "text-only"}
	}
	text, err := canon.Marshal(map[string]any{
		"adapter": e.Adapter(), "call_modes": e.Modes(), "params": params, "execution_controls": can.Controls, "guarantees": can.Guarantees,
		"dropped_params":    slices.DeleteFunc(slices.Clone(commonParams), func(p string) bool { return params[p] }),
		"structured_output": structured, "system_prompt": map[string]any{"mode": can.SystemMode},
	})
	if err != nil {
		return nil, err
	}
	record, err := canon.Decode(text)
	object, _ := record.(map[string]any)
	return object, err
}

// Requirements is what a caller needs of an entry: a wanted value for each dotted
// path in its [Capabilities]. True wants a value that is not empty, false its
// absence, a list each of its items, and an object each of its members.
type Requirements map[string]any

// ParseRequirements reads a JSON object of requirements, or a list of parameters' names.
func ParseRequirements(text []byte) (Requirements, error) {
	value, err := canon.Decode(text)
	if err != nil {
		return nil, err
	}
	stated, isObject := value.(map[string]any)
	if _, isList := value.([]any); isList {
		stated = map[string]any{"params": value}
	} else if !isObject {
		return nil, errors.New("requirements must be an object, or a list of parameters' names")
	}
	aliases := map[string]string{
		"required_params": "params", "honors": "params", "controls": "execution_controls", "denies": "guarantees",
		"structured": "structured_output", "system_prompt_mode": "system_prompt",
	}
	known := []string{"adapter", "call_modes", "params", "dropped_params", "execution_controls", "guarantees", "structured_output", "system_prompt"}
	needs := Requirements{}
	for _, key := range slices.Sorted(maps.Keys(stated)) {
		path := cmp.Or(aliases[key], key)
		if top, _, _ := strings.Cut(path, "."); !slices.Contains(known, top) {
			return nil, fmt.Errorf("unknown requirement %q: %s", key, spell.Hint(top, known))
		}
		if _, twice := needs[path]; twice {
			return nil, fmt.Errorf("the requirement %q is given under two names: keep one", path)
		}
		needs[path] = stated[key]
	}
	return needs, nil
}

// Check returns an error that names the first requirement that can does not meet.
func (needs Requirements) Check(can Capabilities) error {
	for _, path := range slices.Sorted(maps.Keys(needs)) {
		var has any = map[string]any(can)
		for step := range strings.SplitSeq(path, ".") {
			has = member(has, step)
		}
		if !meets(has, needs[path]) {
			wanted, _ := canon.Marshal(needs[path]) // It was decoded from JSON.
			return fmt.Errorf("it does not meet the requirement %s: %s", path, wanted)
		}
	}
	return nil
}

// Guarantees returns what the requirements say that a run must be unable to do.
func (needs Requirements) Guarantees() (denied []harness.Guarantee) {
	for _, g := range []harness.Guarantee{harness.FilesystemWrite, harness.ShellExec, harness.SubagentSpawn} {
		if wanted := needs["guarantees"]; wanted == any(string(g)) || meets(member(wanted, string(g)), true) {
			denied = append(denied, g)
		}
	}
	return denied
}

// member returns what a name picks out of an object, or out of a list of names or
// of objects with ids. It returns nil if there is no such thing.
func member(value any, name string) any {
	if object, ok := value.(map[string]any); ok {
		return object[name]
	}
	list, _ := value.([]any)
	for _, item := range list {
		if item == any(name) || member(item, "id") == any(name) {
			return item
		}
	}
	return nil
}

func meets(has, want any) bool {
	switch want := want.(type) {
	case bool:
		v := reflect.ValueOf(has)
		empty := has == nil || v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
		return want != empty
	case string:
		// A bare word names a member, or else the mode or result of what has those.
		return has == any(want) || member(has, want) != nil || member(has, "mode") == any(want) || member(has, "result") == any(want)
	case []any:
		if _, single := has.(string); single {
			return slices.Contains(want, has)
		}
		return !slices.ContainsFunc(want, func(item any) bool { return !meets(has, item) })
	case map[string]any:
		for name, inner := range want {
			if !meets(member(has, name), inner) {
				return false
			}
		}
		return true
	}
	return has == want
}
