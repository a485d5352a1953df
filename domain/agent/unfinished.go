package agent

import (
	"context"

	"github.com/llm-kit-go/llm-kit/domain/durable"
)

// IsUnfinished is [Session.Unfinished] for those who have a session's store and not its agent.
func IsUnfinished(ctx context.Context, engine *durable.Engine, id string) (bool, error) {
	return (&Agent{engine: engine}).Session(id).Unfinished(ctx)
}
