package route

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// Consent is the set of classes that may be called. Nil, for a caller that has
// not opted in, allows all.
type Consent map[Class]bool

// Allows reports whether a call of this class may be made.
func (c Consent) Allows(class Class) bool { return c == nil || c[class] }

// ConsentChoice is how a caller opts in: to the user's policy, or to a list of
// its own. The zero value does not opt in. Its JSON form is a stored format.
type ConsentChoice struct {
	// Policy applies the user's policy, narrowed by Scope if that is set.
	Policy bool    `json:"policy,omitempty"`
	Scope  string  `json:"scope,omitempty"`
	Allow  []Class `json:"allow,omitempty"`
}

// OptedIn reports whether the choice restricts anything.
func (c ConsentChoice) OptedIn() bool { return c.Policy || c.Allow != nil }

// Or returns c if it opts in, and otherwise other.
func (c ConsentChoice) Or(other ConsentChoice) ConsentChoice {
	if c.OptedIn() {
		return c
	}
	return other
}

// Consent returns the classes that the choice allows. It reads the user's policy
// only if the choice asks for it.
func (c ConsentChoice) Consent(policy func() (ConsentPolicy, error)) (Consent, error) {
	if c.Policy {
		p, err := policy()
		if err != nil {
			return nil, err
		}
		return p.For(c.Scope)
	}
	if c.Allow == nil {
		return nil, nil
	}
	consent := Consent{}
	for _, class := range Classes {
		consent[class] = slices.Contains(c.Allow, class)
	}
	return consent, nil
}

// ParseClasses reads a list such as "local,subscription".
func ParseClasses(list string) ([]Class, error) {
	var classes []Class
	for name := range strings.SplitSeq(list, ",") {
		class := Class(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(Classes, class) {
			return nil, fmt.Errorf("unknown cost class %q: %s", name, spell.Hint(name, []string{string(Local), string(Subscription), string(Metered)}))
		}
		classes = append(classes, class)
	}
	return classes, nil
}

// ConsentPolicy is the user's standing word on each class.
type ConsentPolicy struct {
	// Global holds what the user stated. Of the rest, all but [Metered] is allowed.
	Global Consent
	// Scopes can only restrict Global. A class that a scope omits is inherited.
	Scopes map[string]Consent
}

// DefaultConsentPolicy allows what costs nothing more.
func DefaultConsentPolicy() ConsentPolicy {
	return ConsentPolicy{Global: Consent{}, Scopes: map[string]Consent{}}
}

// Set changes some classes in a scope, which it creates if need be, or with "" globally.
func (p ConsentPolicy) Set(scope string, changes Consent) {
	if scope == "" {
		maps.Copy(p.Global, changes)
		return
	}
	if p.Scopes[scope] == nil {
		p.Scopes[scope] = Consent{}
	}
	maps.Copy(p.Scopes[scope], changes)
}

// Ruling is a policy's word on one class.
type Ruling struct {
	Allowed bool `json:"allowed"`
	// Provenance is the layer that decided: "default", "global" or "scope".
	Provenance string `json:"provenance"`
	Global     bool   `json:"global"`
	// Scope is nil if the scope is silent.
	Scope *bool `json:"scope"`
	// Blocked means that the scope says yes in vain.
	Blocked bool `json:"blocked_by_global"`
}

// Rule returns the word of a scope on a class, or with "" that of the policy.
func (p ConsentPolicy) Rule(scope string, class Class) Ruling {
	r := Ruling{Provenance: "default", Global: class != Metered}
	if allowed, stated := p.Global[class]; stated {
		r.Provenance, r.Global = "global", allowed
	}
	r.Allowed = r.Global
	if allowed, stated := p.Scopes[scope][class]; stated && scope != "" {
		r.Allowed, r.Scope, r.Blocked = allowed && r.Global, &allowed, allowed && !r.Global
		if !r.Blocked {
			r.Provenance = "scope"
		}
	}
	return r
}

// For returns what a scope allows, or with "" what the policy does. An unknown
// scope is an error, since a slip of the hand must not lift a restriction.
func (p ConsentPolicy) For(scope string) (Consent, error) {
	if _, known := p.Scopes[scope]; scope != "" && !known {
		return nil, fmt.Errorf("unknown consent scope %q: %s", scope, spell.Hint(scope, slices.Collect(maps.Keys(p.Scopes))))
	}
	consent := Consent{}
	for _, class := range Classes {
		consent[class] = p.Rule(scope, class).Allowed
	}
	return consent, nil
}
