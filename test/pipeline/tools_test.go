package pipeline

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// echoThenAnswer calls the first tool with the prompt, and answers with what came back.
func echoThenAnswer(req request) reply {
	if len(req.Results) == 0 {
		return modelserver.CallTool(req.Tools[0], map[string]string{"message": req.Prompt})
	}
	answer, _ := json.Marshal(map[string]string{"found": req.Results[0].Text})
	return reply{Text: string(answer)}
}

func TestAStepUsesTheToolsOfAnMCPServer(t *testing.T) {
	node := testenv.Program(t, "LLM_KIT_TEST_NODE", "Node.js")
	server := testenv.Program(t, "LLM_KIT_TEST_MCP_EVERYTHING", "server-everything")
	r := newRig(t, `
input: in.csv
key: id
output: out.csv
models: small
mcp_servers:
  demo: {command: `+node+`, args: [`+server+`], allow_host_execution: true, allowed_tools: [echo]}
steps:
  - id: look
    prompt: "${text}"
    tools: [demo]
    schema: {type: object, required: [found], properties: {found: {type: string}}}
`, func(req request) reply {
		if len(req.Results) > 0 {
			return reply{Hang: true}
		}
		return echoThenAnswer(req)
	})
	r.Write("in.csv", "id,text\n1,a\n2,b\n3,a\n")
	p := r.Start("pipeline", "run", "p.yaml")
	clitest.Eventually(t, "both tools have run", func() bool { return r.server.Count() == 4 })
	p.Crash()
	r.calls(4)

	// Neither a crash nor an outage repeats what a conversation has done.
	r.rescript(func(request) reply { return reply{Status: http.StatusUnauthorized} })
	r.do("run", "--concurrency", "1").Exits(3)
	r.calls(1)
	r.rescript(echoThenAnswer)
	r.do("run").Exits(0)
	for _, call := range r.calls(2) {
		if len(call.Results) != 1 || !strings.HasPrefix(call.Results[0].Text, "Echo: ") {
			t.Errorf("a conversation started again: %s", call.Body)
		}
	}
	equal(t, "answers", r.column("out.csv", "found"), []string{"Echo: a", "Echo: b", "Echo: a"})
	r.do("run").Exits(0)
	r.calls(0)
}
