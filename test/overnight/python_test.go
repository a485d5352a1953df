package overnight

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// shape returns each path into a JSON value, with the type found there. It does not
// enter what a user wrote.
func shape(into map[string]string, path string, value any) {
	if value != nil || into[path] == "" {
		into[path] = fmt.Sprintf("%T", value)
	}
	switch value := value.(type) {
	case object:
		for key, member := range value {
			if !slices.Contains([]string{"job", "payload", "request_schema", "workspace_base_refs"}, path[strings.LastIndex(path, ".")+1:]) {
				shape(into, path+"."+key, member)
			}
		}
	case []any:
		for _, item := range value {
			shape(into, path+"[]", item)
		}
	}
}

// TestSameSessionAsThePythonProgram takes one file through every verb of both
// programs. All that theirs prints, ours must print too, with the same types.
func TestSameSessionAsThePythonProgram(t *testing.T) {
	python := filepath.Join(filepath.Dir(testenv.Program(t, "LLM_KIT_TEST_PYTHON", "the Python llm-kit")), "llm-kit")
	r := newRig(t, echo)
	r.commit(map[string]string{"ask.sh": asking(`, "expires_in_s": 3600`)})
	file := r.put("jobs.yaml", fmt.Sprintf(`
disallowed_tools: Agent
workspace_root: trees
jobs:
  - {id: passes, prompt: {system: s, user: u}, models: [m], contract: {command: ["true"]}, directory: %q, workspace: {isolate: true}}
  - {id: fails, prompt: p, models: [m], contract: {command: ["false"]}, max_attempts: 2}
  - {id: asks, prompt: p, models: [m], contract: {command: sh ask.sh}}
  - {id: refused, prompt: p, models: [m], contract: {command: sh ask.sh}}
  - {id: cancelled, prompt: p, models: [m], contract: {command: sh ask.sh}}`, r.Dir))

	session := func(program, store string) (shapes map[string]string, story []string) {
		shapes = map[string]string{}
		do := func(name string, args ...string) (printed object) {
			cmd := exec.CommandContext(context.WithoutCancel(t.Context()), program, append(append([]string{"jobs"}, args...), "--store", filepath.Join(r.aside, store))...)
			cmd.Dir, cmd.Env = r.Dir, r.Env
			result := r.Launch(cmd).Wait()
			result.JSON(&printed)
			shape(shapes, name, printed)
			story = append(story, fmt.Sprint(name, " ", result.Code, " ", printed["counts"], " ", printed["outcome"], " ", printed["decision"], " ", printed["state"], " ", printed["refused"] == "schema"))
			return printed
		}
		asked, _ := do("snapshot", "run", file, "--run-id", "r")["interrupts"].([]any)
		id := func(n int) string { return fmt.Sprint(asked[n].(object)["id"]) }
		do("refusal", "resolve", "r", id(0), "--input", `"perhaps"`)
		do("resolve", "resolve", "r", id(0), "--input", `"yes"`)
		do("resolve", "resolve", "r", id(0), "--input", `"yes"`)
		do("resolve", "resolve", "r", id(1), "--reject", "--reason", "no")
		do("cancel", "cancel", "r", "--job", "cancelled", "--reason", "no")
		do("snapshot", "resume", "r")
		do("gc", "gc", "r")
		do("snapshot", "status", "r")
		do("events", "events", "r", "--out", filepath.Join(r.aside, store+".jsonl"))
		return shapes, story
	}
	theirs, theirStory := session(python, "theirs.db")
	ours, ourStory := session(testenv.Binary(t, "llm-kit"), "ours.db")
	if !slices.Equal(ourStory, theirStory) {
		t.Errorf("ours:\n%s\ntheirs:\n%s", strings.Join(ourStory, "\n"), strings.Join(theirStory, "\n"))
	}
	// The differences that the page on migrating lists.
	differs := regexp.MustCompile(`\.(pace_readings|lost_at|dropped_params\[)`)
	for _, path := range slices.Sorted(maps.Keys(theirs)) {
		same := ours[path] == theirs[path] || ours[path] != "" && theirs[path] == "<nil>"
		if !same && !differs.MatchString(path) {
			t.Errorf("%s is %s in ours, and %s in theirs", path, ours[path], theirs[path])
		}
	}
}
