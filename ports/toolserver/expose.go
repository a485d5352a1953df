package toolserver

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// maxName is the longest tool name that every provider takes.
const maxName = 64

// Allows reports whether a tool is among AllowedTools.
func (s Server) Allows(tool string) bool { return slices.Contains(s.AllowedTools, tool) }

// Expose returns the offered tools that are allowed, in the order of
// AllowedTools, so that a prompt does not change with the server's order. It
// also returns the allowed names that the server does not offer.
func (s Server) Expose(offered []Tool) (exposed []Tool, missing []string) {
	for n, name := range s.AllowedTools {
		if slices.Contains(s.AllowedTools[:n], name) {
			continue
		}
		if i := slices.IndexFunc(offered, func(t Tool) bool { return t.Name == name }); i >= 0 {
			exposed = append(exposed, offered[i])
		} else {
			missing = append(missing, name)
		}
	}
	return exposed, missing
}

// ExposedName returns the name by which a model knows one of the server's
// tools: mcp__SERVER__TOOL, within [A-Za-z0-9_-]{1,64}. A name that had to be
// altered, or that another pair could spell too, ends in a hash of the pair.
// So it depends on no other server or tool.
func (s Server) ExposedName(tool string) string {
	plain := "mcp__" + s.Name + "__" + tool
	safe := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, plain)
	// Server "a__b" with tool "c" would otherwise be server "a" with tool "b__c".
	ambiguous := strings.Contains(s.Name+"_", "__")
	if safe == plain && len(plain) <= maxName && !ambiguous {
		return plain
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", s.Name, tool))
	suffix := fmt.Sprintf("_%x", sum[:5])
	return safe[:min(len(safe), maxName-len(suffix))] + suffix
}
