package pipeline

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/table"
)

// Rule is a test of an answer that a schema cannot state.
type Rule struct {
	// Field is the property to test. Zero means the whole answer.
	Field string `json:"field,omitempty"`
	// Test is one of [Tests].
	Test string `json:"test"`
	// Value is a count, a regular expression, or text that may hold ${...}.
	Value string `json:"value"`
}

// Tests lists what a [Rule] can test.
func Tests() []string {
	return []string{"min_words", "max_words", "matches", "not_matches", "contains", "not_contains", "quoted_from"}
}

// rule is a [Rule] made ready. Its test returns what is wrong with text, if anything.
type rule struct {
	Rule
	// field is a place among the step's columns, or -1 for the whole answer.
	field int
	value template
	test  func(text, value string) string
}

func compileRule(def Rule, s *step, find func(string) (slot, error)) (r rule, err error) {
	r = rule{Rule: def, field: slices.Index(s.columns, def.Field), value: template{pieces: []string{def.Value}}}
	if def.Field != "" && r.field < 0 {
		return r, fmt.Errorf("the answer has no field %q: %s", def.Field, spell.Hint(def.Field, s.columns))
	}
	// Some tests have a twin that wants the opposite.
	want := !strings.HasPrefix(def.Test, "not_")
	must := map[bool]string{true: "must", false: "must not"}[want]
	switch def.Test {
	case "min_words", "max_words":
		r.test, err = wordCount(def)
	case "matches", "not_matches":
		var pattern *regexp.Regexp
		pattern, err = regexp.Compile(def.Value)
		r.test = func(text, value string) string {
			return unless(pattern.MatchString(text) == want, "%s match the pattern %s", must, value)
		}
	case "contains", "not_contains":
		r.value, err = parse(def.Value, find)
		r.test = func(text, value string) string {
			return unless(value == "" || holds(text, value) == want, "%s contain %q", must, value)
		}
	case "quoted_from":
		r.value, err = parse(def.Value, find)
		r.test = func(text, value string) string {
			return unless(holds(value, text), "must be copied word for word from the text that was given")
		}
	default:
		err = fmt.Errorf("there is no such test: %s", spell.Hint(def.Test, Tests()))
	}
	return r, err
}

func wordCount(def Rule) (func(text, _ string) string, error) {
	limit, err := strconv.Atoi(def.Value)
	if err != nil || limit < 0 {
		return nil, fmt.Errorf("%q is not a number of words", def.Value)
	}
	return func(text, _ string) string {
		n := len(strings.Fields(text))
		if def.Test == "min_words" {
			return unless(n >= limit, "has %d words, and must have at least %d", n, limit)
		}
		return unless(n <= limit, "has %d words, and must have at most %d", n, limit)
	}, nil
}

// holds reports whether part is in text, whatever their letter case and spacing.
func holds(text, part string) bool { return strings.Contains(table.Fold(text), table.Fold(part)) }

func unless(fine bool, format string, args ...any) string {
	if fine {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// breaches returns what the step's rules find wrong with an answer to a row.
func (s *step) breaches(answer string, row []table.Cell) string {
	var found []string
	cells := s.cells(answer)
	for _, r := range s.rules {
		name, text := "the answer", answer
		if r.field >= 0 {
			if cells[r.field].Kind == table.Absent || cells[r.field].Kind == table.Null {
				continue // Whether it may be left out is the schema's business.
			}
			name, text = r.Field, cells[r.field].Text
		}
		if fault := r.test(text, r.value.render(row)); fault != "" {
			found = append(found, name+" "+fault)
		}
	}
	return strings.Join(found, "; ")
}
