package protect

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
)

// CheckGlob says what is wrong with a glob, if anything is.
func CheckGlob(glob string) error {
	pattern := strings.Trim(strings.TrimPrefix(glob, "!"), "/")
	if pattern == "" {
		return errors.New("a glob is empty")
	}
	if strings.ContainsAny(pattern, "{}") {
		return fmt.Errorf("%q has braces, which globs here do not expand: list each form", glob)
	}
	for part := range strings.SplitSeq(pattern, "/") {
		if _, err := path.Match(part, ""); err != nil {
			return fmt.Errorf("%q is not a glob: a [ is not closed, or it ends in a backslash", glob)
		}
	}
	return nil
}

// match reads a pattern as a .gitignore in dir would: one without a slash is a
// name at any depth, and one that matches a directory covers all that is in it.
// A leading slash starts at the root.
func match(pattern, dir, name string) bool {
	pattern = strings.TrimSuffix(pattern, "/")
	switch {
	case !strings.Contains(pattern, "/"):
		pattern = "**/" + pattern
	case pattern[0] == '/':
		pattern = pattern[1:]
	default:
		pattern = path.Join(literal(dir), pattern)
	}
	parts := strings.Split(name, "/")
	// reached[i] says that the pattern so far can match the first i parts.
	reached := make([]bool, len(parts)+1)
	reached[0] = true
	for piece := range strings.SplitSeq(pattern, "/") {
		next := make([]bool, len(reached))
		for i := range next {
			if piece == "**" {
				next[i] = reached[i] || i > 0 && next[i-1]
			} else if i > 0 && reached[i-1] {
				next[i], _ = path.Match(piece, parts[i-1])
			}
		}
		reached = next
	}
	for _, matched := range reached[1:] {
		if matched {
			return true
		}
	}
	return false
}

// literal returns the glob that matches only name.
func literal(name string) string { return escaper().Replace(name) }

var escaper = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
})
