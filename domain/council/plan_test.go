package council

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

func project(workflows ...Workflow) *Project {
	return &Project{
		Agents:    map[string]Agent{"planner": {Alias: "small"}, "coder": {Alias: "large", Mutates: true}, "reviewer": {Executor: &Executor{Model: "claude"}}},
		Workflows: workflows, DefaultWorkflow: workflows[0].ID,
		Policy: Policy{RequirePlan: true, RequireFinalCommit: true, Limits: Limits{Steps: 24, Visits: 2, Time: time.Hour}},
	}
}

func ExampleProject_Plan() {
	p := project(Workflow{ID: "fix", Sequence: []string{"planner", "coder"}, Council: []string{"planner", "reviewer"}, Verify: [][]string{{"go", "test"}}})
	plan, _ := p.Plan("Fix paging", "")
	fmt.Println(plan.Text())
	// Output:
	// Workflow fix, because it is the roster's default.
	//  1. gate: plan
	//  2. gate: host-mutation
	//  3. planner reads, on small
	//  4. gate: write
	//  5. coder writes, on large
	//  6. verify: go test (on failure: back to 5)
	//  7. in parallel: planner reviews, on small; reviewer reviews, on claude (on objection: back to 5)
	//  8. gate: final-commit
	//  9. commit (if the tree changed: back to 6)
	// At most 24 steps, and 2 visits to the implementer.
}

func TestTriggersMatchWholeWords(t *testing.T) {
	p := project(Workflow{ID: "default"}, Workflow{ID: "b", Triggers: []string{"api", "pre-merge", "認証", "test"}}, Workflow{ID: "a", Triggers: []string{"test", ""}})
	for goal, want := range map[string]string{
		"A rapid fix": "default", "The latest": "default", "Two APIs.": "b", "Pre merge look": "b", "認証を直す": "b", "Test it": "a", "Test the API": "b",
	} {
		if got, _, _ := p.choose(goal, ""); got.ID != want {
			t.Errorf("%q chose %s, want %s", goal, got.ID, want)
		}
	}
}

func TestMermaidKeepsTextAsText(t *testing.T) {
	plan, err := project(Workflow{ID: "w", Sequence: []string{"coder"}, Verify: [][]string{{"a\"]\nclick n0 <b>`%%"}}}).Plan("goal", "")
	if err != nil {
		t.Fatal(err)
	}
	if chart := plan.Mermaid(); strings.ContainsAny(chart, "<`%") || strings.Contains(chart, "\nclick") || strings.Count(chart, `"`) != 2*len(plan.Nodes) {
		t.Error(chart)
	}
}

func TestAnswerSchemas(t *testing.T) {
	plain := []byte(`{"summary":"s","decision":"d","risk":"r","artifacts":[],"verification":[]}`)
	for _, closed := range []bool{false, true} {
		if answerSchema(false, closed).Check(plain) != nil || answerSchema(true, closed).Check(plain) == nil {
			t.Errorf("closed: %t: a verdict is needed from a reviewer, and from no one else", closed)
		}
	}
}

func TestHintsOnlyRaiseARisk(t *testing.T) {
	s := Server{ReadOnlyTools: []string{"vouched"}}
	for _, test := range []struct {
		tool           toolserver.Tool
		reader, writer bool
	}{
		{toolserver.Tool{Name: "other", Hints: toolserver.Hints{ReadOnly: true}}, false, true},
		{toolserver.Tool{Name: "other", Hints: toolserver.Hints{OpenWorld: true}}, false, true},
		{toolserver.Tool{Name: "vouched"}, true, true},
		{toolserver.Tool{Name: "vouched", Hints: toolserver.Hints{Destructive: true}}, false, false},
	} {
		_, reader := s.admit(test.tool, false)
		if _, writer := s.admit(test.tool, true); reader != test.reader || writer != test.writer {
			t.Errorf("%+v: offered to a reader: %t, to a writer: %t", test.tool, reader, writer)
		}
	}
}

func TestWhereAProviderMayGo(t *testing.T) {
	for _, test := range []struct {
		Provider
		key               string
		gated, publicOnly bool
	}{
		{Provider{Kind: "openai"}, "OPENAI_API_KEY", false, false},
		{Provider{Kind: "anthropic", BaseURL: "https://api.anthropic.com"}, "ANTHROPIC_API_KEY", false, false},
		{Provider{Kind: "openai", Credential: "env:AWS_SECRET"}, "", true, false},
		{Provider{Kind: "openai", BaseURL: "https://other.example/v1"}, "", true, true},
		{Provider{Kind: "openai", BaseURL: "https://other.example/v1", Private: true}, "", true, false},
		{Provider{Kind: "openai", BaseURL: "http://127.0.0.1:8000/v1"}, "", false, false},
		{Provider{Kind: "openai", BaseURL: "http://127.0.0.1:8000/v1", Credential: "env:OPENAI_API_KEY"}, "", true, false},
	} {
		e := Candidate{Provider: &test.Provider, Model: "m"}.Entry()
		if e.KeyEnv != test.key || (test.exposure() != "") != test.gated || e.PublicOnly != test.publicOnly || !strings.HasSuffix(e.BaseURL, "/v1") {
			t.Errorf("%+v became %+v, with %q", test.Provider, e.Endpoint, test.exposure())
		}
	}
}
