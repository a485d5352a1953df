package wire

import (
	"context"
	"fmt"
)

// RefuseClonedStore fails if a store that nobody named came with the repository. Workers
// take up its runs unasked, and would run a stranger's commands with the user's keys.
func (s Settings) RefuseClonedStore(ctx context.Context) error {
	if s.namedStore() != "" || !s.Env.Committed(ctx, s.StorePath()) {
		return nil
	}
	return fmt.Errorf("the store %s is committed to this repository, so its runs may be a stranger's: "+
		"delete it, or if you trust it, name it with --store", s.StorePath())
}
