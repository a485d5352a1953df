package mcp

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// overStdio returns server-everything as the keys of an entry in mcp_servers.
func overStdio(t *testing.T) string {
	argv := node(t, "LLM_KIT_TEST_MCP_EVERYTHING", "stdio").Args
	return fmt.Sprintf("command: %q, args: [%q, stdio], allow_host_execution: true", argv[0], argv[1])
}

// overHTTP is overStdio for a server that it starts. That listens on every
// interface, of which the suite's namespace has only loopback.
func overHTTP(t *testing.T) string {
	cmd := node(t, "LLM_KIT_TEST_MCP_EVERYTHING", "streamableHttp")
	address := unusedAddress(t)
	_, port, _ := net.SplitHostPort(address)
	cmd.Env = append(cmd.Env, "PORT="+port)
	clitest.New(t).Launch(cmd)
	clitest.Eventually(t, "server-everything listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "url: 'http://" + address + "/mcp', allowed_hosts: [127.0.0.1]"
}

func unusedAddress(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	return l.Addr().String()
}

// project has an agent with one MCP server, named all. Its model makes the calls, and then answers.
func project(t *testing.T, server, allowed string, calls ...modelserver.Call) (*clitest.Project, *modelserver.Server) {
	model := modelserver.Start(t, func(r modelserver.Request) modelserver.Reply {
		if len(r.Results) < len(calls) {
			return modelserver.Reply{Calls: calls}
		}
		return modelserver.Reply{Text: "Done."}
	})
	p := clitest.New(t)
	p.Registry(clitest.Local("m", model.URL))
	p.Write("llm_config.yaml", "model: m\nmcp_servers:\n  all: {"+server+", allowed_tools: ["+allowed+"]}\n")
	return p, model
}

type probed struct {
	Name, Risk string
	Allowed    bool
	ExposedAs  string `json:"exposed_as"`
}

func TestEverything(t *testing.T) {
	for name, reach := range map[string]func(*testing.T) string{"stdio": overStdio, "http": overHTTP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls []modelserver.Call
			var wants []string
			for _, c := range [][3]string{
				{"get-sum", `{"a":19,"b":23}`, "42"},
				{"echo", `{"message":"héllo\n$(there)"}`, "Echo: héllo\n$(there)"},
				{"get-tiny-image", `{}`, "[image (image/png, "},
				{"get-structured-content", `{"location":"Chicago"}`, `"temperature":`},
				{"get-resource-links", `{"count":1}`, "[link to "},
				{"get-resource-reference", `{}`, "[resource demo://"},
				{"trigger-long-running-operation", `{"duration":0.1,"steps":2}`, "completed"},
				{"get-sum", `{"a":"one"}`, "the tool was not run"},
				{"get-annotated-message", `{"messageType":"success"}`, "There is no tool named"},
			} {
				calls, wants = append(calls, modelserver.Call{Name: "mcp__all__" + c[0], Arguments: c[1]}), append(wants, c[2])
			}
			const allowed = "get-sum, echo, get-tiny-image, get-structured-content, get-resource-links, get-resource-reference, trigger-long-running-operation"
			p, model := project(t, reach(t), allowed, calls...)

			var probe struct{ Tools []probed }
			p.Run("mcp", "probe", "all").Exits(0).JSON(&probe)
			if len(probe.Tools) != 13 || !slices.Contains(probe.Tools, probed{"get-sum", "read", true, "mcp__all__get-sum"}) ||
				!slices.Contains(probe.Tools, probed{"gzip-file-as-resource", "network", false, ""}) {
				t.Errorf("probe lists %+v", probe.Tools)
			}

			if got := p.Run("chat", "--config", "llm_config.yaml", "Go.").Exits(0, "mcp__all__get-sum").Stdout; got != "Done.\n" {
				t.Errorf("chat printed %q", got)
			}
			last := model.Requests()[1]
			if got := strings.ReplaceAll(strings.Join(last.Tools, ", "), "mcp__all__", ""); got != allowed || len(last.Results) != len(wants) {
				t.Fatalf("the model was offered %q, and got %d results", got, len(last.Results))
			}
			for i, result := range last.Results {
				if !strings.Contains(result.Text, wants[i]) {
					t.Errorf("%s returned %q, want %q in it", calls[i].Name, result.Text, wants[i])
				}
			}
		})
	}
}

func TestProbeSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	p, _ := project(t, overStdio(t), "get_sum")
	p.Run("mcp", "probe", "all").Exits(1, `no tool "get_sum"`, "get-sum")
	p.Run("mcp", "probe", "al").Exits(2, `unknown MCP server "al"`)

	p, _ = project(t, overStdio(t), "")
	p.Run("mcp", "probe", "all").Exits(0, "No tool is allowed")
}
