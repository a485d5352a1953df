package kit

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/route"
)

// consentSchema is the version of consent.json.
const consentSchema = 2

// LoadConsent reads the user's consent.json. With no such file, the policy is
// [route.DefaultConsentPolicy].
func LoadConsent(env Env) (route.ConsentPolicy, error) {
	policy := route.DefaultConsentPolicy()
	file, err := yamlfile.Read(env.Path(ConsentFile)) // JSON is YAML, and this way faults have lines.
	if os.IsNotExist(err) {
		return policy, nil
	}
	if err != nil {
		return policy, err
	}
	classes := []string{string(route.Local), string(route.Subscription), string(route.Metered)}
	read := func(f yamlfile.Fields, into route.Consent) route.Consent {
		for _, class := range classes {
			if value := f.Get(class); value.Present() {
				// YAML would also take "yes", which other readers of this JSON do not.
				text := string(value.JSON())
				if into[route.Class(class)] = text == "true"; text != "true" && text != "false" {
					value.Want("true or false")
				}
			}
		}
		return into
	}
	top := file.Root.Fields(append(classes, "schema", "scopes", "updated_at")...)
	if version := top.Get("schema"); version.Word() != "2" {
		version.Missing("schema must be %d", consentSchema)
	}
	read(top, policy.Global)
	for _, scope := range top.Get("scopes").Entries() {
		policy.Scopes[scope.Name] = read(scope.Fields(classes...), route.Consent{})
	}
	return policy, file.Err()
}

// SetConsent changes some classes in the user's consent.json: in a scope, or with
// "" globally. It leaves a file that it cannot read as it is.
func SetConsent(env Env, scope string, changes route.Consent) error {
	if scope != strings.TrimSpace(scope) || strings.ContainsFunc(scope, unicode.IsControl) {
		return fmt.Errorf("the scope %q must have no control character, and no space at either end", scope)
	}
	return updatePrivate(env.Path(ConsentFile), func() ([]byte, error) {
		policy, err := LoadConsent(env)
		if err != nil {
			return nil, err
		}
		policy.Set(scope, changes)
		return encodeConsent(policy)
	})
}

func encodeConsent(policy route.ConsentPolicy) ([]byte, error) {
	document := map[string]any{"schema": consentSchema, "scopes": policy.Scopes, "updated_at": event.At(time.Now())}
	for _, class := range route.Classes {
		document[string(class)] = policy.Rule("", class).Allowed
	}
	data, err := json.MarshalIndent(document, "", "  ")
	return append(data, '\n'), err
}

// Consent returns the classes that a caller's choice allows, or nil if it does not opt in.
func (e Env) Consent(choice route.ConsentChoice) (route.Consent, error) {
	return choice.Consent(func() (route.ConsentPolicy, error) { return LoadConsent(e) })
}
