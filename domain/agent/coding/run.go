package coding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// sandboxSlack is the time to start and to remove a container. With it the
// command's own limit comes before the loop's, and the model gets the output.
const sandboxSlack = 3 * time.Minute

type runArguments struct {
	Argv    []string `json:"argv" jsonschema:"the program and its arguments; for a pipeline use sh, -c and the script"`
	Dir     string   `json:"dir,omitempty" jsonschema:"the directory to run in, from the top of the workspace"`
	Seconds int      `json:"timeout_seconds,omitempty" jsonschema:"a shorter time limit"`
	Network bool     `json:"network,omitempty" jsonschema:"ask for the network, where that is allowed"`
}

func (p *Plugin) describeRun() string {
	text := fmt.Sprintf("Run a program in %q for up to %v, and get its exit code and the end of its output. "+
		"Nothing stays running afterwards. Git may not work.", p.cfg.Dir, p.cfg.Timeout)
	if p.cfg.Network {
		return text
	}
	return text + " The network is not allowed."
}

func (p *Plugin) run(ctx context.Context, in runArguments) (string, error) {
	cmd := sandbox.Command{Argv: in.Argv, Dir: cmp.Or(in.Dir, p.cfg.Dir), Timeout: p.cfg.Timeout, MaxOutput: maxResult / 2, Network: in.Network}
	if in.Seconds > 0 && float64(in.Seconds) < cmd.Timeout.Seconds() {
		cmd.Timeout = time.Duration(in.Seconds) * time.Second
	}
	if in.Network && !p.cfg.Network {
		return "", errors.New("the network is not allowed")
	}
	if err := cmp.Or(workspace.CheckPath(cmd.Dir), p.floor.admit(in.Argv)); err != nil {
		return "", err
	}
	result, err := p.cfg.Sandbox.Run(ctx, cmd)
	switch {
	case errors.Is(err, sandbox.ErrNotStarted):
		return "", err
	case err != nil:
		// The model cannot mend a sandbox, and would only spend money trying.
		return "", agent.Abort(err)
	}
	verdict := fmt.Sprintf("exit code %d", result.ExitCode)
	if result.TimedOut {
		verdict = fmt.Sprintf("timed out after %v, and was ended", cmd.Timeout)
	}
	return verdict + section("stdout", result.Stdout) + section("stderr", result.Stderr), nil
}

func section(name string, out process.Output) string {
	switch {
	case out.Text == "":
		return ""
	case out.Truncated:
		name += ", without its start"
	}
	return "\n[" + name + "]\n" + out.Text
}
