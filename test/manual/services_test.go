package manual

import (
	"encoding/json"
	"net"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// scripted is what the model says where no schema is asked for.
const scripted = "Blue."

// standIn has the scripted model answer wherever the manual expects one, so that
// its commands run as they are written. It returns the variables that they need.
func standIn(t *testing.T) (env []string) {
	t.Helper()
	if !testenv.Restarted() || testing.Short() {
		t.Skip("the manual's commands use fixed ports, so they run only in isolation, and not under -short")
	}
	model := &modelserver.Handler{Script: answer, NoLog: true}
	for _, port := range []string{"11434", "8000", "8080", "9931"} {
		server := httptest.NewUnstartedServer(model)
		server.Listener.Close()
		server.Listener = must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+port))
		server.Start()
		t.Cleanup(server.Close)
	}
	_, env = clitest.PlayVendor(t, answer)
	return append(env, "OPENAI_API_KEY=dummy-openai", "ANTHROPIC_API_KEY=dummy-anthropic")
}

// programsFor returns the variables that lead to the outside programs which a page runs.
func programsFor(t *testing.T, p page) (env []string) {
	t.Helper()
	switch filepath.Base(p.path) {
	case "coding-clis.md":
		for _, cli := range []string{"CLAUDE", "CODEX", "OPENCODE"} {
			env = append(env, "LLM_KIT_"+cli+"_EXECUTABLE="+testenv.Program(t, "LLM_KIT_TEST_"+cli, "a coding CLI"))
		}
	case "isolation.md":
		env = []string{"DOCKER_HOST=" + testenv.Docker(t, testenv.BusyboxImage).Host, "IMAGE=" + testenv.BusyboxImage}
	case "mcp.md":
		env = []string{"NODE=" + testenv.Program(t, "LLM_KIT_TEST_NODE", "Node.js"), "SERVER=" + testenv.Need(t, "LLM_KIT_TEST_MCP_EVERYTHING", "an MCP server")}
	}
	return env
}

// answer makes one change where it can run commands, and then says what was asked for.
func answer(req modelserver.Request) modelserver.Reply {
	if slices.Contains(req.Tools, "run") && slices.Contains(req.Tools, "write") && len(req.Results) == 0 {
		return modelserver.CallTool("run", object{"argv": []string{"touch", "fixed"}})
	}
	if strings.Contains(string(req.Body), "(agent ") {
		return modelserver.Reply{Text: `{"summary": "Done.", "decision": "Go on.", "risk": "low", "verdict": "approve"}`}
	}
	var body any
	must(0, json.Unmarshal(req.Body, &body))
	if schema := schemaIn(body); schema != nil {
		return modelserver.Reply{Text: string(must(json.Marshal(instance(schema))))}
	}
	return modelserver.Reply{Text: scripted}
}

// schemaIn finds a request's output schema, which each dialect puts in another place.
func schemaIn(value any) object {
	mapping, _ := value.(object)
	for name, inner := range mapping {
		if schema, ok := inner.(object); ok && name == "schema" {
			return schema
		}
		if schema := schemaIn(inner); schema != nil {
			return schema
		}
	}
	return nil
}

func instance(schema object) any {
	if choices, ok := schema["enum"].([]any); ok {
		return choices[0]
	}
	if properties, ok := schema["properties"].(object); ok {
		value := object{}
		for name, property := range properties {
			value[name] = instance(property.(object))
		}
		return value
	}
	kind, _ := schema["type"].(string)
	return object{"string": scripted, "number": 1, "integer": 1, "boolean": true, "array": []any{}}[kind]
}
