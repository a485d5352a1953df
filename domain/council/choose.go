package council

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// choose returns the named workflow, else the one with most triggers in the goal,
// else the default. It also says why.
func (p *Project) choose(goal, named string) (_ Workflow, why string, _ error) {
	id, why := p.DefaultWorkflow, "it is the roster's default"
	if named != "" {
		id, why = named, "it was named"
	} else if best, found := p.triggered(words(goal)); len(found) > 0 {
		id, why = best, "the goal says "+strings.Join(found, ", ")
	}
	var ids []string
	for _, w := range p.Workflows {
		if ids = append(ids, w.ID); w.ID == id {
			return w, why, nil
		}
	}
	return Workflow{}, "", fmt.Errorf("there is no workflow %q: %s", id, spell.Hint(id, ids))
}

func (p *Project) triggered(goal []string) (best string, most []string) {
	for _, w := range p.Workflows {
		found := slices.DeleteFunc(slices.Clone(w.Triggers), func(t string) bool { return !mentions(goal, words(t)) })
		if len(found) > len(most) || len(found) == len(most) && w.ID < best {
			best, most = w.ID, found
		}
	}
	return best, most
}

// mentions matches whole words and their plurals, so that "rapid" does not mention "api".
func mentions(text, phrase []string) bool {
	same := func(word, want string) bool { return word == want || word == want+"s" }
	for at := 0; len(phrase) > 0 && at+len(phrase) <= len(text); at++ {
		if slices.EqualFunc(text[at:at+len(phrase)], phrase, same) {
			return true
		}
	}
	return false
}

// words splits at whatever is no letter or digit. In scripts that are written
// without spaces, each character counts as a word.
func words(text string) []string {
	var spaced strings.Builder
	for _, r := range strings.ToLower(text) {
		switch {
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	return strings.Fields(spaced.String())
}

// SoundsReadOnly reports whether a workflow's id says that it plans or reviews.
// Unless its roster says otherwise, such a workflow changes no file.
func SoundsReadOnly(id string) bool {
	return slices.ContainsFunc(words(id), func(word string) bool {
		return slices.Contains([]string{"plan", "planning", "review", "audit"}, word)
	})
}
