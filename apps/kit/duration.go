package kit

import (
	"time"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
)

// ParseDuration reads a length of time as our files and flags spell it: a number
// of seconds, or a time with units such as 2m.
func ParseDuration(s string) (time.Duration, error) { return yamlfile.ParseDuration(s) }

// ParseWait is [ParseDuration] for a wait, which may also be 0 or none.
func ParseWait(s string) (time.Duration, error) {
	if s == "0" || s == "none" {
		return 0, nil
	}
	return ParseDuration(s)
}
