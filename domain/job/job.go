// Package job runs jobs: each asks a model, has the answer checked, and asks
// again with the reason if the check rejects it.
package job

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Kind is the kind of a run of jobs, and the plugin in its events.
const Kind = "job-kit"

// DefaultTimeout limits an attempt's call and check together.
const DefaultTimeout = 15 * time.Minute

// The states in which a job ends, beside [durable.Cancelled].
const (
	Accepted   = "accepted"   // Its check passed.
	Rejected   = "rejected"   // Its last answer failed the check.
	Failed     = "failed"     // Its last attempt gave nothing to check, or the check could not run.
	Halted     = "halted"     // Its models stopped serving.
	Unroutable = "unroutable" // None of its models could be tried.
)

// States lists every state that a snapshot counts.
var States = []string{
	durable.Pending, durable.Running, durable.Waiting,
	Accepted, Rejected, Failed, Halted, Unroutable, "operator_rejected", "expired", durable.Cancelled,
}

// File is a set of jobs. Its JSON form is a stored format: a run's definition.
type File struct {
	// Path is where the jobs were read from.
	Path string `json:"path"`
	Jobs []Job  `json:"jobs"`
	// MaxParallel is how many jobs run at once. Zero means one, in order.
	MaxParallel int `json:"max_parallel,omitempty"`
	// Budget is the cap of a run, or [money.Unlimited]. Nil means $5.
	Budget *money.USD `json:"-"`
	// Timeout limits each attempt. Zero means [DefaultTimeout].
	Timeout time.Duration `json:"timeout,omitempty"`
	// Consent is the run's own, so that a resume cannot forget it.
	Consent route.ConsentChoice `json:"consent,omitzero"`
}

// Job is one question and the check of its answer.
type Job struct {
	ID     string `json:"id"`
	Prompt Prompt `json:"prompt"`
	// Models are registry ids, in order of preference.
	Models []string `json:"models"`
	// Schema is a JSON Schema that the answer must satisfy. The contract then
	// reads bare JSON. A job needs a schema, a contract or both.
	Schema   json.RawMessage `json:"schema,omitempty"`
	Contract Contract        `json:"contract,omitzero"`
	// MaxAttempts is how many answers may be asked for. Zero means one.
	MaxAttempts int     `json:"max_attempts,omitempty"`
	Options     Options `json:"options,omitzero"`
}

// Prompt is what a job asks.
type Prompt struct {
	System string `json:"system,omitempty"`
	User   string `json:"user"`
}

// Contract is a command that reads the answer and exits 0 to accept it.
type Contract struct {
	Command   []string `json:"command"`
	Directory string   `json:"directory"`
}

// Options shape a job's calls. What is left zero is not sent.
type Options struct {
	MaxTokens   int                        `json:"max_tokens,omitempty"`
	Temperature *float64                   `json:"temperature,omitempty"`
	Effort      string                     `json:"effort,omitempty"`
	Extras      map[string]json.RawMessage `json:"extras,omitempty"`
}

// UseModels gives every job these models in place of its own, if there are any.
func (f *File) UseModels(ids []string) {
	for i := range f.Jobs {
		if len(ids) > 0 {
			f.Jobs[i].Models = ids
		}
	}
}

// validate holds a Go program's jobs to what the file loader asks of a file.
func (f *File) validate() error {
	if len(f.Jobs) == 0 {
		return errors.New("there are no jobs")
	}
	seen := make(map[string]bool, len(f.Jobs))
	for _, j := range f.Jobs {
		err := durable.CheckUnitID(j.ID)
		switch {
		case seen[j.ID]:
			err = errors.New("another job has this id")
		case j.Prompt.User == "":
			err = errors.New("it has no prompt")
		case len(j.Contract.Command) == 0 && j.Schema == nil:
			err = errors.New("nothing checks its answer: give it a contract or a schema")
		}
		if err != nil {
			return fmt.Errorf("job %q: %w", j.ID, err)
		}
		seen[j.ID] = true
	}
	return nil
}
