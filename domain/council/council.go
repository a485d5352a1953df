// Package council takes a goal through a council of agents to one reviewed commit,
// and pauses for a person where the risk calls for it.
//
// It is a compiler and a policy. [Project.Plan] turns a workflow into a bounded
// graph, and a [Runner] walks that graph as one unit of a durable run.
package council

import (
	"time"

	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// Kind is the kind of a council's run.
const Kind = "council"

// Project is a repository's council configuration and its roster. Every id that
// it refers to must be in it.
type Project struct {
	// Root is the absolute path of the repository's checkout.
	Root    string
	Enabled bool
	// Budget caps each run. Nil means the default cap.
	Budget *money.USD

	Agents          map[string]Agent
	Providers       map[string]*Provider
	Aliases         map[string]Alias
	Workflows       []Workflow
	DefaultWorkflow string
	Policy

	// Warnings are what is allowed, and yet is probably not meant.
	Warnings []string
}

// Policy is what binds every workflow. Its JSON form is a stored format, as are
// those of the types that it holds.
type Policy struct {
	// Principles are told to every agent.
	Principles []string `json:"principles,omitempty"`
	Servers    []Server `json:"servers,omitempty"`
	Sandbox    Sandbox  `json:"sandbox"`
	Limits     Limits   `json:"limits"`
	// RequirePlan and RequireFinalCommit ask for those gates.
	RequirePlan        bool `json:"requirePlan"`
	RequireFinalCommit bool `json:"requireFinalCommit"`
}

// Agent is a member of the roster.
type Agent struct {
	Name         string   `json:"name"`
	Skills       []string `json:"skills,omitempty"`
	Instructions string   `json:"instructions,omitempty"`
	// Mutates lets it change files, where a workflow allows that.
	Mutates bool `json:"mutates,omitempty"`
	// Alias names its models, unless it has an Executor.
	Alias    string    `json:"alias,omitempty"`
	Executor *Executor `json:"executor,omitempty"`
}

// Executor is a coding CLI, which runs on the host.
type Executor struct {
	// Model is the CLI's kind, or the id of such an entry in the registry.
	Model string `json:"model"`
	// Command, if set, is the program to run as Cursor.
	Command string        `json:"command,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Workflow is one way through the roster.
type Workflow struct {
	ID string `json:"id"`
	// Sequence works in order. Council then reviews, all at once.
	Sequence        []string `json:"sequence"`
	Council         []string `json:"council,omitempty"`
	RequiredOutputs []string `json:"requiredOutputs,omitempty"`
	Triggers        []string `json:"triggers,omitempty"`
	// ReadOnly keeps every agent from changing files.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Implementer is where objections return. Zero means the first agent that writes.
	Implementer string `json:"implementer,omitempty"`
	// Verify holds the commands that must pass, and Protect globs of further files
	// that they rest on.
	Verify  [][]string `json:"verify,omitempty"`
	Protect []string   `json:"protect,omitempty"`
	// EditsTests lets agents change the tests that exist, and how they run.
	EditsTests bool `json:"editsTests,omitempty"`
}

// Server is an MCP server.
type Server struct {
	toolserver.Server
	// ReadOnlyTools are those that the user vouches for. A server's own word is not enough.
	ReadOnlyTools []string `json:"readOnlyTools,omitempty"`
}

// Where commands run.
const (
	InDocker   = "docker"
	OnHost     = "host"
	NoCommands = "host-readonly"
)

// Sandbox says where and how commands run.
type Sandbox struct {
	Provider string `json:"provider"`
	Image    string `json:"image,omitempty"`
	// Network lets the setup, and an agent's command that asks, use the network.
	Network  bool          `json:"network,omitempty"`
	Timeout  time.Duration `json:"timeout"`
	MemoryMB int           `json:"memoryMb"`
	CPUs     float64       `json:"cpus"`
	// Setup prepares each worktree, as by installing dependencies.
	Setup []string `json:"setup,omitempty"`
}

// Limits bound a run. To resume one that failed grants the first two afresh.
type Limits struct {
	// Steps counts turns of agents, rounds of checks and reviews by the council.
	Steps int `json:"steps"`
	// Visits is how often the implementer gets the work.
	Visits int `json:"visits"`
	// Retries is how often a read-only agent is asked again for a usable result.
	Retries   int `json:"retries"`
	ToolCalls int `json:"toolCalls"`
	// Time limits each stretch of work between two pauses.
	Time time.Duration `json:"time"`
}
