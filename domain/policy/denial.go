// Package policy reads the tool lists that users write, such as
// "Agent,Bash(git push *)".
package policy

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/llm-kit-go/llm-kit/ports/harness"
)

// ParseDenials reads denial lists, such as a floor and a job's own, into one.
// The whole name of a well-known tool, in any case, becomes the guarantee that
// it stands for, since denying Write is worth little while Bash can write.
func ParseDenials(lists ...string) (harness.Denials, error) {
	var d harness.Denials
	seen := map[harness.Rule]bool{}
	for _, list := range lists {
		rules, err := ParseRules(list)
		if err != nil {
			return harness.Denials{}, err
		}
		for _, rule := range rules {
			switch g := guaranteeOf(rule); {
			case g == "" && !seen[rule]:
				d.Rules, seen[rule] = append(d.Rules, rule), true
			case g != "" && !slices.Contains(d.Guarantees, g):
				d.Guarantees = append(d.Guarantees, g)
			}
		}
	}
	return d, nil
}

func guaranteeOf(rule harness.Rule) harness.Guarantee {
	switch strings.ToLower(rule.String()) {
	case "write", "edit", "multiedit", "notebookedit", "patch", "apply_patch":
		return harness.FilesystemWrite
	case "bash", "shell", "run", "execute":
		return harness.ShellExec
	case "task", "agent", "subagent":
		return harness.SubagentSpawn
	}
	return ""
}

// ParseDenial reads exactly one rule.
func ParseDenial(clause string) (harness.Rule, error) {
	rules, err := ParseRules(clause)
	if err != nil {
		return harness.Rule{}, err
	}
	if len(rules) != 1 {
		return harness.Rule{}, fmt.Errorf("%q holds %d tool rules, not one", clause, len(rules))
	}
	return rules[0], nil
}

// ParseRules reads a list of tools to allow or deny. Commas and white space
// separate the rules, except inside a filter's parentheses.
func ParseRules(list string) ([]harness.Rule, error) {
	var rules []harness.Rule
	for rest := list; ; {
		rest = strings.TrimLeftFunc(rest, isSeparator)
		if rest == "" {
			return rules, nil
		}
		rule, problem := firstRule(rest)
		if problem != "" {
			return nil, fmt.Errorf("tool rule %d, at %.60q: %s", len(rules)+1, rest, problem)
		}
		rules = append(rules, rule)
		rest = rest[len(rule.String()):]
	}
}

// firstRule reads the rule at the start of s, or says what is wrong with it.
// Claude Code accepts a malformed rule in silence, and then denies nothing.
func firstRule(s string) (rule harness.Rule, problem string) {
	end := strings.IndexFunc(s, func(r rune) bool { return isSeparator(r) || r == '(' || r == ')' })
	switch {
	case end < 0:
		return harness.Rule{Tool: s}, ""
	case s[end] == ')':
		return rule, `")" closes nothing`
	case s[end] != '(':
		return harness.Rule{Tool: s[:end]}, ""
	case end == 0:
		return rule, `"(" must follow a tool's name directly`
	}
	filter, rest, closed := cutFilter(s[end+1:])
	switch {
	case !closed:
		return rule, `"(" is never closed`
	case strings.TrimSpace(filter) == "":
		return rule, "the filter is empty; name the tool alone to mean all of it"
	case rest != "" && strings.IndexFunc(rest, isSeparator) != 0:
		return rule, `a comma or a space must follow the closing ")"`
	}
	return harness.Rule{Tool: s[:end], Filter: filter}, ""
}

// cutFilter cuts s around the parenthesis that closes one opened just before it.
func cutFilter(s string) (filter, rest string, closed bool) {
	depth := 1
	for i, r := range s {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			return s[:i], s[i+1:], true
		}
	}
	return "", "", false
}

func isSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }
