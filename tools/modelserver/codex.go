package modelserver

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// codexScript puts its settings last, where they win, and before the "-" that
// tells Codex to read its prompt from stdin.
const codexScript = `#!/bin/bash
codex=%s
[ "$1" = exec ] || exec "$codex" "$@"
args=("${@:1:$#-1}")
[ "${args[-1]}" = -- ] && unset 'args[-1]'
exec "$codex" "${args[@]}" -c model_provider=scripted \
  -c 'model_providers.scripted={name="scripted",base_url="%s/v1",request_max_retries=0,stream_max_retries=0}' \
  -c analytics.enabled=false -c check_for_update_on_startup=false -c features.plugins=false -c features.apps=false -- -
`

// Codex writes a program in dir that runs the real Codex, at the path codex, with
// this server as its provider. It is for callers that choose Codex's arguments
// themselves. It returns the variable that makes llm-kit use that program.
func (s *Server) Codex(dir, codex string) (string, error) {
	path, quoted := filepath.Join(dir, "codex"), "'"+strings.ReplaceAll(codex, "'", `'\''`)+"'"
	// A file that is open for writing while another goroutine forks cannot be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return "LLM_KIT_CODEX_EXECUTABLE=" + path, os.WriteFile(path, fmt.Appendf(nil, codexScript, quoted, s.URL), 0o700)
}
