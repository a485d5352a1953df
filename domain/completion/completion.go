// Package completion serves one call for another program, which describes it in
// JSON and reads the result as JSON. Protocol 2 names a model of the project's own
// file, and can let Codex work in a directory. Protocol 1 names registry entries.
//
// An error from this package means that no model was called. A call that was made
// and failed is a result.
package completion

import (
	"fmt"

	"github.com/llm-kit-go/llm-kit/domain/route"
)

// Caller makes the calls. It is safe for concurrent use.
type Caller struct {
	Router *route.Router
	// Consent returns the classes that a choice allows.
	Consent func(route.ConsentChoice) (route.Consent, error)
}

// Kind says what to mend in a request that was refused.
type Kind string

// The kinds of refusal.
const (
	KindProtocol      Kind = "protocol"      // The request's shape.
	KindProjectFile   Kind = "project-file"  // The project's model file.
	KindSelection     Kind = "selection"     // The model or selection that it names.
	KindEffort        Kind = "effort"        // Its effort.
	KindMode          Kind = "mode"          // The model cannot work in this way.
	KindPath          Kind = "path"          // A file or directory that it names.
	KindContract      Kind = "contract"      // Its output schema.
	KindConsent       Kind = "consent"       // The model's cost class is switched off.
	KindConfiguration Kind = "configuration" // A setting, or one of the user's files.
)

// Refusal turns a request down before any model is called.
type Refusal struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

func (r *Refusal) Error() string { return r.Message }

// Refuse returns a [*Refusal].
func Refuse(kind Kind, format string, args ...any) error {
	return &Refusal{kind, fmt.Sprintf(format, args...)}
}
