// Package job runs jobs: each asks a model, has the answer or the work checked,
// and asks again with the reason if the check rejects it.
package job

import (
	"encoding/json"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Kind is the kind of a run of jobs, and the plugin in its events.
const Kind = "job-kit"

const (
	// DefaultTimeout limits an attempt's call and check together.
	DefaultTimeout = 15 * time.Minute
	// DefaultQuotaWait is how long after its start a pass still sleeps for a quota.
	DefaultQuotaWait = 12 * time.Hour
	// DefaultMaxSteps limits the rounds of tool calls in one attempt.
	DefaultMaxSteps = 50
)

// The states in which a job ends, beside [durable.Cancelled].
const (
	Accepted         = "accepted"          // Its check passed.
	Rejected         = "rejected"          // Its last answer failed the check.
	Failed           = "failed"            // Its last attempt gave nothing to check, or the check could not run.
	Halted           = "halted"            // Its models stopped serving.
	Unroutable       = "unroutable"        // None of its models could be tried.
	OperatorRejected = "operator_rejected" // A person said no to its check's question.
	Expired          = "expired"           // No one answered that question in time.
)

// States lists every state that a snapshot counts.
var States = []string{
	durable.Pending, durable.Running, durable.Waiting,
	Accepted, Rejected, Failed, Halted, Unroutable, OperatorRejected, Expired, durable.Cancelled,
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
	// QuotaWait is how long after its start a pass may still sleep until a quota
	// resets. Nil means [DefaultQuotaWait].
	QuotaWait *time.Duration `json:"quota_wait,omitempty"`
	// Consent is the run's own, so that a resume cannot forget it.
	Consent route.ConsentChoice `json:"consent,omitzero"`
	// DisallowedTools is the floor: a denial list that holds for every job.
	DisallowedTools string `json:"disallowed_tools,omitempty"`
	// WorkspaceRoot is where worktrees go. Zero means the runner's own place.
	WorkspaceRoot string `json:"workspace_root,omitempty"`
	// Answers holds, by id, those of an earlier run's jobs that these jobs need.
	Answers map[string]string `json:"answers,omitempty"`
}

// Job is one question or task, and its check. Its paths are absolute.
type Job struct {
	ID     string `json:"id"`
	Prompt Prompt `json:"prompt"`
	// Needs are the jobs that must be accepted first. The prompt can then hold
	// an answer as ${id}, or a field of one that is JSON as ${id.field}.
	Needs []string `json:"needs,omitempty"`
	// Models are registry ids, in order of preference.
	Models []string `json:"models"`
	// Schema is a JSON Schema that the answer must satisfy. The contract then
	// reads bare JSON. A job needs a schema, a contract or both.
	Schema   json.RawMessage `json:"schema,omitempty"`
	Contract Contract        `json:"contract,omitzero"`
	// MaxAttempts is how many answers may be asked for. Zero means one.
	MaxAttempts int `json:"max_attempts,omitempty"`

	Options Options `json:"options,omitzero"`
	// Requirements is what a model must be capable of, as a JSON list or object.
	Requirements json.RawMessage `json:"requirements,omitempty"`
	// ModelOptions and ModelRequirements add to those two, by model id.
	ModelOptions      map[string]Options         `json:"model_options,omitempty"`
	ModelRequirements map[string]json.RawMessage `json:"model_requirements,omitempty"`

	// Directory is where the model works. With none, it gets no tools.
	Directory string    `json:"directory,omitempty"`
	Workspace Workspace `json:"workspace,omitzero"`
	Tools     Tools     `json:"tools,omitempty"`
	// MaxSteps limits the rounds of [WorkspaceTools]. Zero means [DefaultMaxSteps].
	MaxSteps int `json:"max_steps,omitempty"`
	// Setup prepares each worktree.
	Setup Setup `json:"setup,omitzero"`
	// Sandbox is where the setup, the check and our run tool execute.
	Sandbox Sandbox `json:"sandbox,omitzero"`
	// Prove requires the check to fail before the work.
	Prove bool `json:"prove,omitempty"`
	// Protect holds globs of more files that an attempt must leave alone, beside
	// those that the check runs and, under Prove, the tests. A leading ! exempts.
	Protect []string `json:"protect,omitempty"`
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

	// The rest cannot differ by model. DisallowedTools binds as the floor does.
	AllowedTools     string `json:"allowed_tools,omitempty"`
	DisallowedTools  string `json:"disallowed_tools,omitempty"`
	SystemPromptMode string `json:"system_prompt_mode,omitempty"`
}

// Workspace says whether and how a job is kept apart from the user's checkout.
type Workspace struct {
	// Isolate gives each attempt a git worktree, and an accepted one a branch.
	Isolate bool `json:"isolate"`
	// BaseRef is what worktrees start from. Zero means HEAD as the run starts.
	BaseRef string `json:"base_ref,omitempty"`
	// AllowUnchanged accepts an agent's attempt that changed no file.
	AllowUnchanged bool `json:"allow_unchanged,omitempty"`
	// AllowFiles are tracked files that only look like secrets, from the repository's root.
	AllowFiles []string `json:"allow_files,omitempty"`
}

// Tools is what a job's model may use. Zero leaves a coding CLI its own tools,
// and makes the job one call for any other model.
type Tools string

// The other choices of tools.
const (
	WorkspaceTools Tools = "workspace" // An HTTP model gets our loop, on the job's worktree.
	NoTools        Tools = "none"      // A coding CLI only answers, too.
)

// Setup is a command that runs in each new worktree before anything else.
type Setup struct {
	Command []string `json:"command"`
	// Network lets it, alone of a sandbox's commands, use the network.
	Network bool `json:"network,omitempty"`
}

// Sandbox is a container for a job's commands. Without an Image they run on the host,
// and its other settings do not apply.
type Sandbox struct {
	Image string `json:"image,omitempty"`
	// Host is the user's word that even [WorkspaceTools] may run commands on the host.
	Host bool `json:"host,omitempty"`
	// Env holds NAME=value entries.
	Env []string `json:"env,omitempty"`
	// Caches maps a variable to a directory that commands find there, read-only.
	Caches   map[string]string `json:"caches,omitempty"`
	MemoryMB int               `json:"memory_mb,omitempty"`
	CPUs     float64           `json:"cpus,omitempty"`
	PIDs     int               `json:"pids,omitempty"`
}

// UseModels gives every job these models in place of its own, if there are any.
func (f *File) UseModels(ids []string) {
	for i := range f.Jobs {
		if len(ids) > 0 {
			f.Jobs[i].Models = ids
		}
	}
}
