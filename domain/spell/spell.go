// Package spell finds what a mistyped name was meant to be.
package spell

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxListed keeps a hint to one readable line.
const maxListed = 20

// Hint returns the end of an error message about an unknown name: the nearest
// valid one if any is close, and otherwise the valid ones.
func Hint(name string, valid []string) string {
	if best, ok := Nearest(name, valid); ok {
		return fmt.Sprintf("did you mean %q?", best)
	}
	sorted := slices.Sorted(slices.Values(valid))
	switch {
	case len(sorted) == 0:
		return "there are none to choose from"
	case len(sorted) > maxListed:
		sorted = append(sorted[:maxListed], "...")
	}
	return "choose from " + strings.Join(sorted, ", ")
}

// Nearest returns the valid name that is closest to name, if a slip could
// explain the difference. Letter case is no difference.
func Nearest(name string, valid []string) (best string, ok bool) {
	typed := strings.ToLower(name)
	least := max(2, len(typed)/3) + 1
	for _, candidate := range valid {
		if gap := len(candidate) - len(typed); max(gap, -gap) >= least {
			continue
		}
		distance := levenshtein.ComputeDistance(typed, strings.ToLower(candidate))
		if distance < len(candidate) && (distance < least || distance == least && ok && candidate < best) {
			best, least, ok = candidate, distance, true
		}
	}
	return best, ok
}
