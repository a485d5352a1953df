package manual

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/anthropic"
	"github.com/llm-kit-go/llm-kit/adapters/host"
	"github.com/llm-kit-go/llm-kit/adapters/mcp"
	"github.com/llm-kit-go/llm-kit/adapters/rootfs"
	"github.com/llm-kit-go/llm-kit/adapters/supervisor"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/agent/coding"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// The manual quotes these tests. What it leaves out stands between its lines.

type orders struct{}

func (*orders) Name() string    { return "orders" }
func (*orders) Summary() string { return "Finds orders." }
func (*orders) Tools() []agent.Tool {
	return []agent.Tool{agent.NewTool("find", "Find an order.", func(context.Context, struct{}) (string, error) { return "In Oslo.", nil })}
}

// inProject moves to a project whose agent has the given plugins, and a model that follows script.
func inProject(t *testing.T, plugins string, script modelserver.Script) {
	t.Helper()
	p := clitest.New(t)
	p.Write("llm_config.yaml", "{model: m, plugins: ["+plugins+"]}")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv(kit.ConfigVariable, "")
	t.Setenv("MODEL_ENDPOINTS_REGISTRY", p.Write("models.yaml", "models:\n  "+clitest.Local("m", modelserver.Start(t, script).URL)))
	t.Chdir(p.Dir)
}

func TestBuildingAnAgentFromItsFile(t *testing.T) {
	inProject(t, "orders", func(req modelserver.Request) modelserver.Reply {
		if len(req.Results) == 0 {
			return modelserver.CallTool("find", object{})
		}
		return modelserver.Reply{Text: req.Results[0].Text}
	})
	must(0, func(ctx context.Context) error {
		cfg, err := kit.LoadConfig("")
		if err != nil {
			return err
		}
		assistant, err := kit.Build(ctx, cfg, kit.Options{Plugins: []agent.Plugin{&orders{}}})
		if err != nil {
			return err
		}
		defer assistant.Close()
		res, err := assistant.Query(ctx, "Where is order 7?")
		if got := must(res, err).Text; got != "In Oslo." {
			t.Errorf("got %q", got)
		}
		return nil
	}(t.Context()))
}

func TestBuildingAnAgentWithMCP(t *testing.T) {
	inProject(t, "", modelserver.Say(scripted))
	ctx, cfg := t.Context(), must(kit.LoadConfig(""))
	a, err := kit.Build(ctx, cfg, kit.Options{MCP: mcp.Connector{}})
	defer must(a, err).Close()
	if got := must(a.Query(ctx, "Hello")).Text; got != scripted {
		t.Errorf("got %q", got)
	}
}

func TestCallingOneProvider(t *testing.T) {
	ctx, key := t.Context(), "dummy"
	provider, _ := llm.LookupProvider("anthropic")
	provider.BaseURL = modelserver.Start(t, modelserver.Say(scripted)).URL + "/v1"
	model := anthropic.New(llm.Endpoint{Provider: provider, Model: "claude-haiku-4-5", Key: key})
	resp, err := llm.Drain(model.Stream(ctx, llm.Request{Messages: []*llm.Message{llm.UserText("Name a colour.")}}))
	if got := must(resp, err).Message.Text(); got != scripted {
		t.Errorf("got %q", got)
	}
}

func TestGivingAnAgentAWorkspace(t *testing.T) {
	id, home, w, floor := "", t.TempDir(), workspace.Worktree{Dir: t.TempDir()}, harness.Denials{}
	must(0, errors.Join(os.MkdirAll(home+"/go/pkg/mod", 0o750), os.Mkdir(home+"/.npm", 0o750)))
	spec := sandbox.Spec{Image: id, Dir: w.Dir, State: w.Scratch(), Caches: map[string]string{
		"GOMODCACHE":       home + "/go/pkg/mod",
		"npm_config_cache": home + "/.npm", // for npm ci --offline
	}}
	box := must(host.Provider{}.Open(t.Context(), spec))
	defer box.Close()
	plugin, err := coding.New(coding.Config{Files: rootfs.Open(w.Dir), Sandbox: box, Deny: floor})
	if tools := must(plugin, err).Tools(); !slices.ContainsFunc(tools, func(tool agent.Tool) bool { return tool.Name == "run" }) {
		t.Errorf("no run tool among %v", tools)
	}
}

func TestSupervisingACommand(t *testing.T) {
	ctx, state, project := t.Context(), t.TempDir(), t.TempDir()
	t.Setenv("PATH", filepath.Dir(testenv.Binary(t, "llm-kit"))+string(filepath.ListSeparator)+os.Getenv("PATH"))
	var m supervisor.Manager // github.com/llm-kit-go/llm-kit/adapters/supervisor
	handle, err := m.Start(ctx, supervisor.Spec{
		RunDir: state + "/runs/42", Dir: project, LeasePath: state + "/lease.json",
		Argv: []string{"git", "init"}, Timeout: time.Hour,
	})
	must(supervisor.Wait(ctx, must(handle, err)))
	// Later, in any process:
	status, err := supervisor.Inspect(handle) // or supervisor.Wait, m.Cancel, m.Adopt
	if code := must(status, err).ExitCode; code == nil || *code != 0 {
		t.Errorf("got %+v", status)
	}
}
