package studio

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func node(t *testing.T, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "LLM_KIT_TEST_NODE", "Node"), args...)
	cmd.Env = testenv.Env(t)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestTheScriptsFitTheirTypes(t *testing.T) {
	t.Parallel()
	tsc := testenv.Program(t, "LLM_KIT_TEST_TSC", "TypeScript")
	root, err := testenv.Root()
	if err != nil {
		t.Fatal(err)
	}
	if out, err := node(t, tsc, "--listFiles", "--project", filepath.Join(root, "apps", "internal", "studio")); err != nil || !strings.Contains(out, "main.js") {
		t.Errorf("tsc: %v\n%s", err, out)
	}
}

func TestTheOpenAPIDocumentIsValid(t *testing.T) {
	t.Parallel()
	parser := testenv.Need(t, "LLM_KIT_TEST_OPENAPI_PARSER", "the OpenAPI validator")
	const validate = `const { validate, compileErrors } = require(process.argv[1]);
validate(process.argv[2]).then((result) => console.log(result.valid && !result.warnings.length ? "valid" : compileErrors(result)));`
	c := client{rig: newRig(t, modelserver.Say("hi"))}
	document := c.get("/openapi.json").is(200).body
	for name, text := range map[string]string{
		"good.json": document, "good.yaml": c.get("/openapi.yaml").is(200).body,
		"bad.json": strings.Replace(document, `"in":"path"`, `"in":"query"`, 1),
	} {
		if out, err := node(t, "-e", validate, parser, c.Write(name, text)); err != nil || (out == "valid\n") != strings.HasPrefix(name, "good") {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}
