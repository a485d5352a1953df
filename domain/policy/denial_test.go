package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/policy"
)

func ExampleParseDenial() {
	d, _ := policy.ParseDenial("Bash(git push *)")
	fmt.Println(d.Tool, d.Filter)
	// Output: Bash git push *
}

func ExampleParseDenials() {
	d, _ := policy.ParseDenials("Write,Bash(git push *)", "Agent Task")
	fmt.Println(d.Guarantees, d.Rules)
	// Output: [filesystem-write subagent-spawn] [Bash(git push *)]
}

func TestParseDenials(t *testing.T) {
	for list, want := range map[string]string{
		" ,\n":                              "{[] []}",
		"WRITE edit,apply_patch":            "{[filesystem-write] []}",
		"shell,\tSubagent":                  "{[shell-exec subagent-spawn] []}",
		"Bash(echo a,b Write) Edit":         "{[filesystem-write] [Bash(echo a,b Write)]}",
		"Bash(echo $(date) (x))":            "{[] [Bash(echo $(date) (x))]}",
		"Writer,mcp__db__run,mcp__db__run,": "{[] [Writer mcp__db__run]}",
	} {
		d, err := policy.ParseDenials(list)
		if got := fmt.Sprint(d); err != nil || got != want {
			t.Errorf("ParseDenials(%q) = %s, %v; want %s", list, got, err, want)
		}
	}
}

func TestMalformedListsNameTheRule(t *testing.T) {
	for list, want := range map[string]string{
		"Read,Bash(git push": `rule 2, at "Bash(git push": "(" is never closed`,
		"Bash(a(b)":          "never closed",
		"Bash)":              "closes nothing",
		"Bash(a))":           "must follow the closing",
		"Bash(a)Write":       "must follow the closing",
		"Bash (a)":           "must follow a tool's name",
		"Bash( )":            "filter is empty",
	} {
		if _, err := policy.ParseDenials(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseDenials(%q) error = %v, want %q", list, err, want)
		}
	}
}

func TestListsCannotCloseEachOther(t *testing.T) {
	if d, err := policy.ParseDenials("Bash(x", "Write)"); err == nil {
		t.Errorf("got %v, want an error", d)
	}
}

func TestParseDenialWantsOneRule(t *testing.T) {
	for _, clause := range []string{"", "Read Write"} {
		if rule, err := policy.ParseDenial(clause); err == nil {
			t.Errorf("ParseDenial(%q) = %v, want an error", clause, rule)
		}
	}
}

func FuzzRulesSurviveBeingWrittenOut(f *testing.F) {
	f.Add("Read, Bash(a (b), c)\tWrite")
	f.Fuzz(func(t *testing.T, list string) {
		rules, err := policy.ParseRules(list)
		if err != nil {
			return
		}
		var written []string
		for _, rule := range rules {
			written = append(written, rule.String())
		}
		if again, err := policy.ParseRules(strings.Join(written, ",")); err != nil || !slices.Equal(again, rules) {
			t.Errorf("%q gave %v, and then %v, %v", list, rules, again, err)
		}
	})
}
