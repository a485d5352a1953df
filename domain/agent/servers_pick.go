package agent

import "github.com/llm-kit-go/llm-kit/ports/toolserver"

// Tools returns those of the servers' tools that keep picks, for agents that share
// the connections. The caller closes them.
func (s *Servers) Tools(keep func(server string, tool toolserver.Tool) bool) (kept []Tool) {
	for _, p := range s.all {
		for i, tool := range p.Tools() {
			if keep(p.server.Name, p.exposed[i]) {
				kept = append(kept, tool)
			}
		}
	}
	return kept
}
