// Package coding gives an agent the workspace tools: read, list, search, write,
// edit and run.
package coding

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// maxResult keeps a result under the size at which the loop cuts out its
// middle, so that each tool can say how to get the rest.
const maxResult = 48 << 10

// Config describes the tools.
type Config struct {
	Files workspace.Files // Required.
	// Sandbox runs commands on the same directory as Files. Without one there
	// is no run tool. The caller closes it.
	Sandbox sandbox.Sandbox
	// Dir is the subdirectory in which commands start, and which the model is
	// told to work in. Paths still start from the top.
	Dir string
	// ReadOnly leaves only read, list and search.
	ReadOnly bool
	// Deny is the denial floor. See [CheckDenials].
	Deny harness.Denials
	// Network lets the model ask for the network for a command.
	Network bool
	// Timeout limits each command. Zero means 10 minutes.
	Timeout time.Duration
}

// Plugin is the [agent.Plugin] "workspace".
type Plugin struct {
	cfg   Config
	floor floor
}

// New checks cfg and returns the plugin.
func New(cfg Config) (*Plugin, error) {
	if cfg.Files == nil || cfg.Timeout < 0 {
		return nil, errors.New("the workspace tools need Files, and a Timeout that is not negative")
	}
	cfg.Dir, cfg.Timeout = cmp.Or(cfg.Dir, "."), cmp.Or(cfg.Timeout, sandbox.DefaultTimeout)
	f, err := readFloor(cfg.Deny)
	if err != nil {
		return nil, err
	}
	if cfg.ReadOnly {
		f.withheld = append(f.withheld, writers...)
	}
	if cfg.Sandbox == nil {
		f.withheld = append(f.withheld, "run")
	}
	return &Plugin{cfg: cfg, floor: f}, nil
}

// Name implements [agent.Plugin].
func (*Plugin) Name() string { return "workspace" }

// Summary implements [agent.Plugin].
func (*Plugin) Summary() string { return "The files of the project that you are working on." }

// Prompt implements [agent.Prompter].
func (p *Plugin) Prompt(any) string {
	text := "Paths are relative to the top of the workspace. Git's own files, environment files, keys and credentials are off limits."
	if p.cfg.Dir != "." {
		text += fmt.Sprintf(" Your task is in the directory %q.", p.cfg.Dir)
	}
	if slices.Contains(p.floor.withheld, "write") {
		return text + " You cannot change any file."
	}
	return text + " Leave your changes in the files: do not commit them."
}

// Tools implements [agent.Plugin].
func (p *Plugin) Tools() []agent.Tool {
	run := agent.NewTool("run", p.describeRun(), p.run).Serial()
	run.Timeout = p.cfg.Timeout + sandboxSlack
	return slices.DeleteFunc([]agent.Tool{
		agent.NewTool("read", "Read a text file, or some of its lines.", p.read).Repeatable(),
		agent.NewTool("list", "List the files under a directory, at any depth.", p.list).Repeatable(),
		agent.NewTool("search", "Find the lines that hold a text, as file:line:text.", p.search).Repeatable(),
		agent.NewTool("write", "Create a file, or replace all of it.", p.write).Repeatable().Serial(),
		agent.NewTool("edit", "Replace an exact piece of text in a file.", p.edit).Serial(),
		run,
	}, func(t agent.Tool) bool { return slices.Contains(p.floor.withheld, t.Name) })
}
