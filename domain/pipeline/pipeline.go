package pipeline

import (
	"encoding/json"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// Kind is the kind of a pipeline's runs.
const Kind = "pipeline"

// The defaults and limits of a pipeline.
const (
	DefaultConcurrency = 16
	DefaultMaxAttempts = 3
	DefaultTimeout     = 15 * time.Minute
	// MaxRows keeps the sets of row ids within a gigabyte.
	MaxRows = 10_000_000
)

// The columns that a pipeline adds after its steps' own.
const (
	StatusColumn = "_status"
	ErrorColumn  = "_error"
	// IDColumn is there when the pipeline has no key.
	IDColumn = "_id"
)

// The values of [StatusColumn].
const (
	OK      = "ok"
	Failed  = "failed"
	Pending = "pending"
)

// Pipeline is what to ask about each row. Its JSON form is stored with each run.
type Pipeline struct {
	// Name tells the pipeline from others in its store, and must stay the same
	// for as long as its output does. Required.
	Name string `json:"name"`
	// File is the absolute path from which it was read, if it was.
	File string `json:"-"`
	// Input is read several times. Required.
	Input table.Source `json:"-"`
	// Output is required. If it is a [table.Document], people may edit it.
	Output table.Sink `json:"-"`
	// Key is the column that tells rows apart. With none, their content does.
	Key string `json:"key,omitempty"`
	// Models are tried in order, by each step that names none.
	Models []string `json:"models,omitempty"`
	Steps  []Step   `json:"steps"`

	// Budget caps a run. Nil means five dollars.
	Budget *money.USD `json:"budget,omitempty"`
	// Concurrency is the most calls in flight. Zero means [DefaultConcurrency].
	Concurrency int `json:"concurrency,omitempty"`
	// Batch sends the calls of steps without tools through the provider's batch API.
	Batch bool `json:"batch,omitempty"`
	// Deadline is when a batch run must be done. Zero means that it can wait.
	Deadline Deadline `json:"deadline,omitzero"`
}

// Deadline is a moment, or a length of time after a run began.
type Deadline struct {
	At    time.Time     `json:"at,omitzero"`
	After time.Duration `json:"after,omitempty"`
}

// Step is one question about a row.
type Step struct {
	// ID is letters, digits, dashes and underscores. Required.
	ID string `json:"id"`
	// System and Prompt may hold ${column}, ${step} and ${step.property} of an
	// earlier step. $${ stands for ${ itself.
	System string `json:"system,omitempty"`
	Prompt string `json:"prompt"`
	// Schema is the answer's. Its top-level properties become columns. Without
	// any, the answer is one column, named after the step.
	Schema json.RawMessage `json:"schema,omitempty"`

	Models []string `json:"models,omitempty"`
	// Escalate takes the place of Models once an answer has been rejected.
	Escalate []string `json:"escalate,omitempty"`
	// MaxAttempts is how many answers are asked for. Zero means [DefaultMaxAttempts].
	MaxAttempts int `json:"max_attempts,omitempty"`
	// Timeout limits each call, and each command. Zero means [DefaultTimeout].
	Timeout time.Duration `json:"timeout,omitempty"`

	MaxTokens   int                        `json:"max_tokens,omitempty"`
	Temperature *float64                   `json:"temperature,omitempty"`
	Effort      string                     `json:"effort,omitempty"`
	Extras      map[string]json.RawMessage `json:"extras,omitempty"`

	// Rules and then Validators judge an answer that fits the schema.
	Rules      []Rule      `json:"rules,omitempty"`
	Validators []Validator `json:"validators,omitempty"`
	// Tools, if set, lets the model call tools before it answers.
	Tools *Tools `json:"tools,omitempty"`

	// Place says in errors where the step was written, such as a file and line.
	Place string `json:"-"`
}
