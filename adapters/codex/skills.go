package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// maxSkillDepth is how far below a root Codex looks for skills.
const maxSkillDepth = 6

// withoutSkills keeps "$name" in a prompt from attaching the skill of that name.
// Codex has no switch for them all, so each is turned off by its path. A
// project's skills are left behind with its directory.
func (c *command) withoutSkills() {
	c.set("skills.bundled.enabled", false)
	c.set("skills.include_instructions", false)
	var rules []string
	for _, root := range []string{c.Env.CodexDir(), filepath.Join(c.Env.Home(), ".agents"), "/etc/codex"} {
		for _, path := range findSkills(filepath.Join(root, "skills"), maxSkillDepth) {
			rules = append(rules, fmt.Sprintf("{path=%s,enabled=false}", toml(path)))
		}
	}
	c.Flag("--config", "skills.config=["+strings.Join(rules, ",")+"]")
}

// findSkills follows links, as Codex does.
func findSkills(dir string, depth int) (paths []string) {
	entries, _ := os.ReadDir(dir) // It fails for a plain file.
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); entry.Name() == "SKILL.md" {
			paths = append(paths, path)
		} else if depth > 0 && !entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, findSkills(path, depth-1)...)
		}
	}
	return paths
}
