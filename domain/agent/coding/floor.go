package coding

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/llm-kit-go/llm-kit/domain/policy"
	"github.com/llm-kit-go/llm-kit/ports/harness"
)

// writers are the tools that can change a file.
var writers = []string{"write", "edit", "run"}

// floor is what a denial list means for these tools.
type floor struct {
	withheld []string
	commands []commandRule
}

type commandRule struct {
	harness.Rule
	pattern *regexp.Regexp
}

// CheckDenials returns an error if the tools cannot obey a denial list, so that
// it can be refused before any spend.
//
// A tool's whole name withholds it, and Bash(git push *) refuses commands that
// hold those words. A rule that limits a file tool to some paths is the error:
// a command could reach them anyway.
func CheckDenials(d harness.Denials) error {
	_, err := readFloor(d)
	return err
}

func readFloor(d harness.Denials) (f floor, err error) {
	f.withheld = covered(d)
	for _, rule := range d.Rules {
		if rule.Filter == "" {
			continue
		}
		whole, err := policy.ParseDenials(rule.Tool)
		if err != nil {
			return f, err
		}
		switch tools := covered(whole); {
		case slices.Equal(tools, []string{"run"}):
			f.commands = append(f.commands, commandRule{rule, compileFilter(rule.Filter)})
		case slices.ContainsFunc(tools, func(tool string) bool { return !slices.Contains(f.withheld, tool) }):
			return f, fmt.Errorf("the workspace tools cannot obey the denial %s: deny all of %s, or drop the rule", rule, rule.Tool)
		}
	}
	return f, nil
}

// covered returns the tools that a list denies by their whole name, in our
// words or those of a coding CLI.
func covered(d harness.Denials) (tools []string) {
	if slices.Contains(d.Guarantees, harness.FilesystemWrite) {
		tools = append(tools, writers...)
	}
	if slices.Contains(d.Guarantees, harness.ShellExec) {
		tools = append(tools, "run")
	}
	for _, rule := range d.Rules {
		switch strings.ToLower(rule.String()) {
		case "read":
			tools = append(tools, "read", "search") // A search shows the content too.
		case "search", "grep":
			tools = append(tools, "search")
		case "list", "ls", "glob":
			tools = append(tools, "list")
		}
	}
	return tools
}

// compileFilter makes a filter match its words anywhere in a command, since
// "env git push" and "sh -c 'git push'" push too. A final " *" or ":*" stands
// for any further words, or none.
func compileFilter(filter string) *regexp.Regexp {
	filter = strings.TrimSuffix(strings.TrimSuffix(filter, ":*"), " *")
	pattern := strings.ReplaceAll(regexp.QuoteMeta(words(filter)), `\*`, ".*")
	return regexp.MustCompile("(?i)(^|[ /])" + pattern + "( |$)")
}

// words reduces a command line to its words, with one space between them.
func words(line string) string {
	line = strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(strings.ToValidUTF8(line, ""))
	return strings.Join(strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";&|()<>`", r) }), " ")
}

// admit refuses a command that a rule denies.
func (f floor) admit(argv []string) error {
	line := words(strings.Join(argv, " "))
	for _, rule := range f.commands {
		if rule.pattern.MatchString(line) {
			return fmt.Errorf("the rule %s denies this command", rule.Rule)
		}
	}
	return nil
}
