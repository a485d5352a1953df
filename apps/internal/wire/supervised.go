package wire

import (
	"path/filepath"
)

// SupervisedDir returns the project's folder for supervised commands. Their logs
// may hold prompts and answers, so it is hidden from git.
func (s Settings) SupervisedDir() (string, error) {
	state := filepath.Join(s.Env.Dir, ".llm-kit", "state")
	return filepath.Join(state, "supervised"), hideFromGit(state)
}
