package supervisor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// lease is the content of a lease file. It never expires: time proves nothing
// about whether its holder still writes.
type lease struct {
	Schema   int    `json:"schema"`
	Nonce    string `json:"nonce"`
	Handle   Handle `json:"handle"`
	Released bool   `json:"released"`
}

// LeaseError means that another command holds the lease.
type LeaseError struct {
	Path   string
	Holder Handle
	// State is the holder's. It is empty if its run directory cannot be read.
	State State
}

func (e *LeaseError) Error() string {
	advice := fmt.Sprintf("which is %s: wait for it, or cancel it", e.State)
	switch e.State {
	case Indeterminate:
		advice = "which is indeterminate: adopt it"
	case "":
		advice = "which cannot be read: if its command is surely gone, delete the lease"
	}
	return fmt.Sprintf("the lease %s is held by %s, %s", e.Path, e.Holder.RunDir, advice)
}

// withLease calls use with the lease locked. Held is nil if no one has taken it.
func (r run) withLease(ctx context.Context, use func(held *lease) error) error {
	path := r.spec.LeasePath
	if path == NoLease {
		return use(nil)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, poll); err != nil {
		return fmt.Errorf("lock the lease %s: %w", path, err)
	}
	defer lock.Close()
	var held lease
	switch found, err := readJSON(path, &held); {
	case err != nil:
		return err
	case !found:
		return use(nil)
	case held.Schema != schema || held.Nonce == "":
		return fmt.Errorf("%s exists and is not a lease", path)
	}
	return use(&held)
}

// takeLease calls prepare once the lease is known to be free, and then takes it.
// So a lease always names a run directory that can be adopted.
func (r run) takeLease(ctx context.Context, prepare func() error) error {
	return r.withLease(ctx, func(held *lease) error {
		if held != nil && !held.Released {
			// The holder may be between recording its end and releasing.
			if status, err := Inspect(held.Handle); err != nil || status.Alive {
				return &LeaseError{r.spec.LeasePath, held.Handle, status.State}
			}
		}
		if err := prepare(); err != nil || r.spec.LeasePath == NoLease {
			return err
		}
		return writeJSON(r.spec.LeasePath, lease{schema, r.handle.Nonce, r.handle, false})
	})
}

func (r run) releaseLease(ctx context.Context) error {
	return r.withLease(ctx, func(held *lease) error {
		if held == nil || held.Nonce != r.handle.Nonce || held.Released {
			return nil
		}
		held.Released = true
		return writeJSON(r.spec.LeasePath, held)
	})
}
