package council

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/agent/coding"
	"github.com/llm-kit-go/llm-kit/domain/worksite"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// destructive are the commands that an agent is refused, inside sh -c too. It is a
// guard against slips: what holds is the sandbox, and that only a checked tree is kept.
var destructive = []string{"rm", "rmdir", "shred", "mkfs", "dd", "git reset", "git clean", "git checkout", "git restore"}

// equip gives an agent the tools that its node allows.
func (w *walk) equip(cfg *agent.Config, n *Node, id string) error {
	box := w.Policy.Sandbox
	tools := coding.Config{Files: w.Files(w.Worktree.Dir), ReadOnly: !n.Writes, Network: box.Network, Timeout: box.Timeout}
	if n.Writes && w.runsCommands() {
		tools.Sandbox = witnessed{w.site, w, id}
		for _, words := range destructive {
			tools.Deny.Rules = append(tools.Deny.Rules, harness.Rule{Tool: "Bash", Filter: words + " *"})
		}
		cfg.System += "\nThese commands are refused: " + strings.Join(destructive, ", ") + ". To delete a file, use unlink."
	}
	plugin, err := coding.New(tools)
	if err != nil {
		return err
	}
	risks := map[string]toolserver.Risk{"read": toolserver.RiskRead, "list": toolserver.RiskRead, "search": toolserver.RiskRead}
	if cfg.Plugins = []agent.Plugin{plugin}; w.servers != nil {
		cfg.Tools = w.servers.Tools(func(server string, t toolserver.Tool) bool {
			s := w.Policy.Servers[slices.IndexFunc(w.Policy.Servers, func(s Server) bool { return s.Name == server })]
			risk, offered := s.admit(t, n.Writes)
			risks[s.ExposedName(t.Name)] = risk
			return offered
		})
	}
	cfg.OnlyEvents = []agent.EventType{agent.ToolCall, agent.ToolResult}
	cfg.OnEvent = func(_ context.Context, e agent.Event) {
		switch e.Type {
		case agent.ToolCall:
			w.unit.Emit(toolStarted, map[string]any{"agent": id, "tool": w.brief(e.Tool), "text": e.Text, "risk": string(cmp.Or(risks[e.Tool], toolserver.RiskWrite))})
		case agent.ToolResult:
			w.unit.Emit(toolCompleted, map[string]any{"agent": id, "tool": w.brief(e.Tool), "text": e.Text + e.Error, "failed": e.Error != ""})
		}
	}
	return nil
}

// admit returns a tool's risk, and whether an agent is offered it. A server's hints
// can raise a risk, and only the user's list can lower it.
func (s Server) admit(t toolserver.Tool, writes bool) (_ toolserver.Risk, offered bool) {
	risk, vouched := t.Hints.Risk(), slices.Contains(s.ReadOnlyTools, t.Name)
	switch {
	case risk == toolserver.RiskDestructive:
		return risk, false
	case risk == toolserver.RiskNetwork:
	case vouched:
		risk = toolserver.RiskRead
	default:
		risk = toolserver.RiskWrite
	}
	return risk, writes || vouched
}

// connectServers is first called behind the network and host gates.
func (w *walk) connectServers(ctx context.Context) (err error) {
	if w.servers != nil || len(w.Policy.Servers) == 0 {
		return nil
	}
	if w.Servers == nil {
		return errors.New("this program cannot reach MCP servers")
	}
	var servers []toolserver.Server
	for _, s := range w.Policy.Servers {
		servers = append(servers, s.Server)
	}
	w.servers, err = agent.Connect(ctx, w.Servers, servers...)
	return err
}

// witnessed puts each of an agent's commands, and how it ended, on the record.
type witnessed struct {
	sandbox.Sandbox
	walk  *walk
	agent string
}

func (s witnessed) Run(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	result, err := s.Sandbox.Run(ctx, cmd)
	outcome, code := worksite.Observed, &result.ExitCode
	switch {
	case errors.Is(err, sandbox.ErrNotStarted):
		outcome, code = worksite.NotRun, nil
	case err != nil:
		outcome, code = "interrupted", nil
	case result.TimedOut:
		outcome, code = worksite.TimedOut, nil
	}
	s.walk.noteCommand(s.agent, cmd.Argv, ending(outcome, code), code)
	return result, err
}

// noteCommand records a command. With no agent it is the runner's.
func (w *walk) noteCommand(agent string, argv []string, ended string, exitCode *int) {
	payload := map[string]any{"agent": agent, "text": w.brief(commandLine(worksite.RedactWords(w.Redactor, argv))), "ended": ended}
	if exitCode != nil {
		payload["exitCode"] = *exitCode
	}
	w.unit.Emit(command, payload)
}
