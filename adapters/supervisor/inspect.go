package supervisor

import (
	"context"
	"errors"
	"time"
)

// Inspect reports on a command. It changes nothing.
func Inspect(h Handle) (Status, error) {
	r, err := open(h)
	if err != nil {
		return Status{}, err
	}
	return r.status()
}

// Wait returns once a command has ended and its supervisor has let go. If ctx ends
// first, the status comes with ctx's error.
func Wait(ctx context.Context, h Handle) (Status, error) {
	r, err := open(h)
	if err != nil {
		return Status{}, err
	}
	for pause := poll; ; pause = min(2*pause, 200*time.Millisecond) {
		status, err := r.status()
		busy := status.State == Running || status.State == Cancelling
		if err == nil && !busy {
			busy, err = r.owned() // Having recorded the end, the supervisor still frees the lease.
		}
		if err != nil || !busy {
			return status, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return status, ctx.Err()
		}
	}
}

func (r run) status() (Status, error) {
	s := Status{
		Schema: schema, Handle: r.handle, Survivors: []Process{},
		StdoutPath: r.path(stdoutFile), StderrPath: r.path(stderrFile),
	}
	// The lock comes first: an owner writes the result before it lets go.
	owned, err := r.owned()
	var errs [4]error
	var reason *string
	s.Result, errs[0] = load[Result](r, resultFile)
	s.Child, errs[1] = load[Process](r, childFile)
	s.Supervisor, errs[2] = load[Process](r, runnerFile)
	reason, errs[3] = load[string](r, cancelFile)
	if err = errors.Join(err, errors.Join(errs[:]...)); err != nil {
		return Status{}, err
	}

	if s.Result != nil {
		s.ExitCode = s.Result.ExitCode
	}
	switch {
	case s.Result != nil && (s.Result.State.settled() || !owned):
		s.State, s.Detail = s.Result.State, s.Result.Detail
	case !owned:
		s.State, s.Detail = Indeterminate, "the supervisor is gone and recorded no end"
	case reason != nil:
		s.State, s.Detail = Cancelling, *reason
	default:
		s.State = Running
	}
	s.Alive = !s.State.settled()
	if s.State == Indeterminate && s.Supervisor != nil {
		t, err := r.tree()
		if err == nil {
			err = t.look(true)
		}
		if err != nil {
			return Status{}, err
		}
		s.Survivors = t.known
	}
	return s, nil
}
