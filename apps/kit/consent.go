package kit

import (
	"encoding/json"
	"os"
	"time"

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
				into[route.Class(class)] = value.Bool()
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

// SaveConsent replaces the user's consent.json.
func SaveConsent(env Env, policy route.ConsentPolicy) error {
	document := map[string]any{"schema": consentSchema, "scopes": policy.Scopes, "updated_at": event.At(time.Now())}
	for _, class := range route.Classes {
		document[string(class)] = policy.Global[class]
	}
	data, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return writePrivate(env.Path(ConsentFile), append(data, '\n'))
}

// Consent returns the classes that a caller's choice allows, or nil if it does not opt in.
func (e Env) Consent(choice route.ConsentChoice) (route.Consent, error) {
	return choice.Consent(func() (route.ConsentPolicy, error) { return LoadConsent(e) })
}
