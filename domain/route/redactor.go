package route

import "github.com/llm-kit-go/llm-kit/domain/redact"

// Redactor returns the redactor that knows the keys of the router's backends.
func (r *Router) Redactor() *redact.Redactor { return r.cfg.Redactor }
