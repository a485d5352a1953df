// Package harness is the port to a coding CLI, which runs its own tool loop.
package harness

import (
	"context"
	"encoding/json"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Runner runs one coding CLI. It is safe for concurrent use.
type Runner interface {
	// Capabilities says what the runner can be asked for.
	Capabilities() Capabilities

	// Check returns the error with which Run would refuse req: an [*llm.Error]
	// that wraps a [*Refusal]. It starts no process and opens no file.
	Check(req Request) error

	// Run gives req to the CLI once, and waits. When it returns, the CLI and
	// all that it started are gone.
	//
	// Every error is an [*llm.Error], whose Response holds any text and usage
	// that arrived. A run that ends with no answer, a cut-off or refused one,
	// or without the JSON that Schema asked for, has failed. A CLI that cannot
	// start is [llm.Unreachable] and unbilled.
	Run(ctx context.Context, req Request) (*Result, error)

	// Probe says who would pay for a run in dir, without calling a model. It
	// does not speak for a request that has its own Upstream or Env.
	Probe(ctx context.Context, dir string) Billing
}

// DefaultTimeout ends a run whose request names no other limit.
const DefaultTimeout = 15 * time.Minute

// Request is one task for a coding CLI.
type Request struct {
	// Model is the CLI's name for the model. Zero leaves the choice to the CLI.
	Model  string `json:"model,omitempty"`
	System string `json:"system,omitempty"`
	Prompt string `json:"prompt"` // Required.
	// Dir is the absolute path of the directory to work in. A text-only or
	// read-only run may omit it, and then gets an empty one.
	Dir    string `json:"dir,omitempty"`
	Effort string `json:"effort,omitempty"`
	// Schema is a JSON Schema for the answer. Runners check that the answer is
	// JSON, and leave it to the caller to check it against the schema.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Images are the absolute paths of pictures to attach to the prompt.
	Images []string `json:"images,omitempty"`
	// Timeout limits the whole run. Zero means [DefaultTimeout].
	Timeout time.Duration `json:"timeout,omitempty"`

	Controls

	// Hidden holds the absolute paths of files and directories that the agent must
	// neither read nor change, short of [FullAccess]. Runners add the CLIs' own logins.
	Hidden []string `json:"-"`
	// Origin is the user's directory of which Dir is a copy. Zero means Dir itself.
	// Its environment files and our records in it are hidden, as are those of Project.
	Origin string `json:"-"`
	// Project is the directory in which the user started the program, if any.
	Project string `json:"-"`

	// PlanOnly ends the run with [llm.Quota] as soon as the CLI says that its
	// subscription has gone over to paid use.
	PlanOnly bool `json:"-"`

	// Upstream, if set, takes the place of the CLI's own provider and login.
	Upstream *Upstream `json:"-"`
	// Env holds NAME=value entries to add to the CLI's environment. They pass
	// even if they look like secrets, but cannot change what a control sets.
	Env []string `json:"-"`
}

// Upstream is a model server that speaks the CLI's dialect.
type Upstream struct {
	// URL is the server's root, without /v1.
	URL string
	// Whole means that URL is instead the whole base of an OpenAI dialect, for a
	// service whose paths do not start with /v1.
	Whole bool
	// Key is required, so that the CLI never offers the server a stored login.
	Key string
}

// Result is a run that ended with an answer.
type Result struct {
	// Response holds the final answer. Its usage covers the whole run, and any
	// cost in it is the CLI's estimate.
	Response *llm.Response `json:"response"`
	// Structured is the answer as JSON, if the request had a Schema.
	Structured json.RawMessage `json:"structured,omitempty"`
	// Applied lists the controls that the CLI was given.
	Applied []ControlID `json:"applied,omitempty"`
	// Metered means that the run is known to have used an API key, whatever a
	// probe said before.
	Metered bool `json:"metered,omitempty"`
}

// Billing is the outcome of a probe.
type Billing struct {
	Class Class `json:"class"`
	// Reason says how the class is known, or how to make the CLI usable.
	Reason string `json:"reason"`
	// Account is set if a run would only spend an API key from the environment,
	// at its maker's own host. An [Upstream] that uses that key can then stand in.
	Account Account `json:"-"`
}

// Account is an API key, and the kind of service that it is for.
type Account struct{ Kind, KeyEnv string }

// Class is who pays for a run.
type Class string

// The classes.
const (
	Subscription Class = "subscription" // A plan that the user already pays for.
	Metered      Class = "metered"      // Paid by use, or not shown to be otherwise.
	Unavailable  Class = "unavailable"  // Not installed, or not logged in.
)
