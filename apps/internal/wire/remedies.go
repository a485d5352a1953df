package wire

import (
	"context"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Remedies tells a command how to mend the models that its calls found to be set up wrongly.
type Remedies struct {
	router *route.Router
	keys   kit.Keys
}

func watchedRouter(s Settings, backends kit.Backends, wrap func(llm.Model) llm.Model) *route.Router {
	router := kit.NewRouter(backends, wrap)
	if s.Remedies != nil {
		*s.Remedies = Remedies{router, backends.Keys}
	}
	return router
}

// Take returns a line for each model that has failed so since it was last called.
func (r *Remedies) Take(ctx context.Context) (lines []string) {
	if r == nil || r.router == nil {
		return nil
	}
	for _, t := range r.router.TakeTroubles() {
		if remedy := r.keys.Remedy(ctx, t.Entry, t.Err); remedy != "" {
			lines = append(lines, "To mend "+t.Entry.ID+": "+remedy)
		}
	}
	return lines
}
