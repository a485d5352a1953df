package route

import (
	"context"
	"fmt"
)

// OnMachine reports whether the entry is a program or a file, which only some machines have.
func (e *Entry) OnMachine() bool { return e.IsHarness() || e.Kind == KindReplay }

// Installed refuses entries that are all coding CLIs, none of which can run in dir.
func (r *Router) Installed(ctx context.Context, dir string, entries []Entry) (err error) {
	for _, e := range entries {
		if !e.IsHarness() {
			return nil
		}
		health := r.Examine(ctx, Checkup{Dir: dir}, e)[0]
		if health.Reach != NotReachable {
			return nil
		}
		err = fmt.Errorf("%s: %s", e.ID, health.Detail)
	}
	return err
}
