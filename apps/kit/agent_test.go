package kit_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

func loadAgentConfig(t *testing.T, text string) (kit.Config, error) {
	t.Helper()
	env := kit.Env{Dir: t.TempDir()}
	if err := os.WriteFile(filepath.Join(env.Dir, kit.ConfigFile), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return env.LoadConfig("")
}

// orders is a plugin with one setting.
type orders struct{ Shop string }

func (*orders) Name() string    { return "orders" }
func (*orders) Summary() string { return "Orders." }

func (o *orders) Configure(settings json.RawMessage) error { return json.Unmarshal(settings, o) }

func (o *orders) Tools() []agent.Tool {
	return []agent.Tool{agent.NewTool("order_shop", "", func(context.Context, struct{}) (string, error) { return o.Shop, nil })}
}

// noServers fails a test in which a server is reached.
type noServers struct{ t *testing.T }

func (n noServers) Connect(context.Context, toolserver.Server) (toolserver.Conn, error) {
	n.t.Error("a server was connected")
	return nil, errors.ErrUnsupported
}

func TestAgentConfigAsPeopleSaveIt(t *testing.T) {
	const text = `model: [openai/a, ollama/b]
plugins: [time, {name: orders, settings: {shop: north}}]
system_prompt: |
  Be terse.
max_tool_call_depth: 5
compactor: {kind: sliding_window, max_turns: 8}
tool_timeout: 2.5
completion_timeout: null
budget: 0.25
tools: {allow: null, deny: [get_current_time]}
log_level: INFO
`
	for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		cfg, err := loadAgentConfig(t, text)
		if err != nil {
			t.Fatal(err)
		}
		got := []any{cfg.Models, cfg.System, cfg.MaxDepth, cfg.Compaction.MaxTurns, cfg.ToolTimeout, cfg.Budget, cfg.Found}
		if want := []any{[]string{"openai/a", "ollama/b"}, "Be terse.\n", 5, 8, 2500 * time.Millisecond, 25 * money.Cent, true}; !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if err := kit.ValidateConfig(t.Context(), cfg, kit.Options{Model: llmtest.New(), Plugins: []agent.Plugin{&orders{}}}); err == nil {
			t.Error("a budget was accepted for a model with no price")
		}
		model := llmtest.New(llmtest.Call("order_shop", ""), llmtest.Text("ok"))
		a, err := kit.Build(t.Context(), cfg, kit.Options{Model: model, Price: &budget.Price{}, Plugins: []agent.Plugin{&orders{}, agent.NewPlugin("unpicked", "")}})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := a.Query(t.Context(), "go"); err != nil || fmt.Sprint(a.Tools()) != "[order_shop]" {
			t.Fatalf("tools %v: %v", a.Tools(), err)
		}
		if got := model.Requests()[1].Messages[2].Parts[0].Result.Content; got != "north" {
			t.Errorf("the plugin's setting is %q", got)
		}
	}
}

func TestAgentConfigDefaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "3 0 0 true",
		"max_tool_call_depth: 0":            "-1 0 0 true",
		"compactor: {kind: sliding_window}": "3 20 0 true",
		"compactor: {max_turns: 4}":         "3 4 0 true",
		"compactor: {kind: none}":           "3 0 -1 true",
		"compactor: {kind: 'null'}":         "3 0 -1 true",
		"compactor: {kind: null}":           "3 0 -1 true",
		"tools: {allow: []}":                "3 0 0 false",
	} {
		cfg, err := loadAgentConfig(t, text)
		if got := fmt.Sprint(cfg.MaxDepth, cfg.Compaction.MaxTurns, cfg.Compaction.MaxTokens, cfg.Allow == nil); err != nil || got != want {
			t.Errorf("%q gives %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestAgentConfigFaultsNameTheirLine(t *testing.T) {
	const docs = "mcp_servers: {docs: {command: x, allow_host_execution: true, allowed_tools: [search]}}"
	for line, want := range map[string]string{
		"plugin: [time]":                                 `did you mean "plugins"?`,
		"plugins: [tyme]":                                `did you mean "time"?`,
		"plugins: [time, time]":                          "listed twice",
		"plugins: [{import: shop.orders}]":               "write the plugin in Go",
		"plugins: [{name: time, settings: {a: 1}}]":      "takes no settings",
		"plugins: [{name: orders, settings: {shop: 1}}]": "the settings of plugin orders",
		"tools: [a]":                                     "must be a mapping",
		"tools: {deny: a}":                               "must be a list",
		"tools: {deny: ['']}":                            "is empty",
		"tools: {deny: [mcp__docs__serch]}\n" + docs:     `did you mean "mcp__docs__search"?`,
		"compactor: off":                                 "must be a mapping",
		"compactor: {max_turns: -1}":                     "a whole number",
		"max_tool_call_depth: true":                      "a whole number",
		"tool_timeout: 0":                                "above zero",
		"api: {kind: response}":                          `did you mean "responses"?`,
		"api: {kind: responses}":                         "does not speak the Responses API",
		"mcp_servers: {a: {command: x}}":                 "allow_host_execution: true",
		"mcp_servers: {a: {}}":                           "needs a command or a url",
		"mcp_servers: {a: {url: 'http://tools.example', allowed_hosts: [tools.example]}}": "must be HTTPS",
		"mcp_servers: {a: {url: 'https://a.example', auth_ref: hunter2}}":                 "never as the key itself",
		"mcp_servers: {a: {url: 'https://a.example', args: [x]}}":                         "would ignore it",
	} {
		cfg, err := loadAgentConfig(t, "model: anthropic/m\n"+line)
		if err == nil {
			err = kit.ValidateConfig(t.Context(), cfg, kit.Options{Plugins: []agent.Plugin{&orders{}}, MCP: noServers{t}})
		}
		if got := fmt.Sprint(err); !strings.Contains(got, "llm_config.yaml:2: ") || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %v, want %q at line 2", line, err, want)
		}
	}
}

func TestOnlyAConfigThatNobodyNamedMayBeAbsent(t *testing.T) {
	env := kit.Env{Dir: t.TempDir()}
	if cfg, err := env.LoadConfig(""); err != nil || cfg.Path != "" || cfg.Models != nil {
		t.Errorf("with no file: %+v, %v", cfg, err)
	}
	if _, err := env.LoadConfig("other.yaml"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with a path: %v", err)
	}
	env.Vars = []string{"LLM_CONFIG_PATH=other.yaml"}
	if _, err := env.LoadConfig(""); !strings.Contains(fmt.Sprint(err), "LLM_CONFIG_PATH names a file that does not exist") {
		t.Errorf("with the variable: %v", err)
	}
}

func ExampleBuild() {
	cfg := kit.Config{Plugins: []kit.PluginConfig{{Name: "todo"}}, Deny: []string{"todo_clear"}}
	assistant, err := kit.Build(context.Background(), cfg, kit.Options{Model: llmtest.New()})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer assistant.Close()
	fmt.Println(assistant.Tools())
	// Output: [todo_add todo_list todo_complete]
}

func TestAConfigMustSayWhichOfAProgramsPluginsToLoad(t *testing.T) {
	for text, refused := range map[string]bool{"": true, "max_tokens: 5": true, "plugins: []": false, "plugins: [time]": false, "plugins: [orders]": false} {
		cfg, err := loadAgentConfig(t, text)
		if err != nil {
			t.Fatal(err)
		}
		err = kit.ValidateConfig(t.Context(), cfg, kit.Options{Model: llmtest.New(), Plugins: []agent.Plugin{&orders{}}})
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "write plugins: [orders]") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
