package council

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/worksite"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// refresh is how often the evidence of a run is written while it works.
const refresh = 2 * time.Second

// session is one look at a run, or one pass over it.
type session struct {
	*Runner
	*definition
	Reach
	id   string
	repo workspace.Repository

	// The rest is set during a pass.
	run  *durable.Run
	pass Pass
	// failed is how the pass failed, if it did, and trouble the runner's own error behind that.
	failed  *durable.Verdict
	trouble error
}

func (r *Runner) newSession(id string, d *definition) *session {
	return &session{Runner: r, definition: d, Reach: r.Connect(d.access()), id: id}
}

// repository opens it on first use: many passes have no need of git.
func (s *session) repository(ctx context.Context) (_ workspace.Repository, err error) {
	if s.repo == nil {
		s.repo, err = s.Repositories.Open(ctx, s.Root)
	}
	return s.repo, err
}

func (s *session) provider() (sandbox.Provider, error) {
	provider := s.Containers
	if s.Policy.Sandbox.Provider == OnHost {
		provider = s.Host
	}
	if provider == nil {
		return nil, fmt.Errorf("this program has no sandbox provider %q", s.Policy.Sandbox.Provider)
	}
	return provider, nil
}

// brief makes a text fit an event. It redacts first, since half a secret is not recognised.
func (s *session) brief(text string) string {
	const fits = 1000
	return canon.Clip(s.Redactor.String(text), fits, "…")
}

func (s *session) resume(ctx context.Context, pass Pass) (*Run, error) {
	s.pass = pass
	open, err := s.Engine.Unanswered(ctx, s.id)
	if err != nil {
		return nil, err
	}
	if len(open) > 0 && s.granted(Tier(open[0].Request.Kind)) == nil && pass.Budget == nil {
		return s.publish(ctx)
	}
	if s.run, err = s.Engine.Resume(ctx, s.id); err != nil {
		return nil, err
	}
	s.run.Cap = *cmp.Or(pass.Budget, &s.run.Cap)
	return s.work(ctx)
}

// work makes the pass, and gives up the run.
func (s *session) work(ctx context.Context) (*Run, error) {
	if err := s.settleHome(ctx); err != nil {
		return nil, errors.Join(err, s.run.Close())
	}
	if s.pass.Progress != nil {
		s.run.Observe = s.narrate
	}
	// Whatever stops the work, the evidence is owed.
	lasting, done := context.WithoutCancel(ctx), make(chan struct{})
	var refreshing sync.WaitGroup
	refreshing.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(refresh):
				_, _ = s.publish(lasting) // The last one reports any fault.
			}
		}
	})
	err := s.run.Work(ctx, durable.Pass{}, s.do)
	if errors.Is(err, errDrained) {
		err = nil
	}
	close(done)
	refreshing.Wait()
	err = errors.Join(err, s.trouble, s.run.Close())
	run, publishErr := s.publish(lasting)
	return run, s.Redactor.Error(errors.Join(err, publishErr))
}

// errDrained leaves the rest of the work to a later pass.
var errDrained = errors.New("the pass was drained")

// failure is an end of the work that a person can resume from.
type failure string

func (f failure) Error() string { return string(f) }

// do is the [durable.Worker] of councils. To the engine a failed run is one that
// waits, with a reason: a final state could never be resumed.
func (s *session) do(ctx context.Context, u *durable.Unit) (durable.Verdict, error) {
	if s.failed != nil { // A decision woke it, and only a person may have it try again.
		return *s.failed, nil
	}
	limit := s.Policy.Limits.Time
	limited, stop := context.WithTimeoutCause(ctx, limit, failure(fmt.Sprintf("it worked for %s without a pause (runTimeoutMs)", limit)))
	defer stop()
	w := newWalk(s, u)
	err := w.toTheEnd(limited)
	s.trouble = w.close()

	_, isFailure := errors.AsType[failure](err)
	_, isFault := errors.AsType[worksite.Fault](err)
	_, fenced := errors.AsType[*store.FencedError](err)
	switch {
	case err == nil:
		return durable.Verdict{State: string(Complete)}, nil
	case ctx.Err() != nil || fenced || errors.Is(err, errDrained) || errors.Is(err, durable.ErrWaiting) || route.NeedsFunds(err):
		return durable.Verdict{}, err
	case limited.Err() != nil:
		err = context.Cause(limited)
	case !isFailure && !isFault:
		s.trouble = errors.Join(err, s.trouble)
	}
	s.failed = &durable.Verdict{State: durable.Waiting, Reason: s.brief(err.Error())}
	u.Emit(runError, map[string]any{"text": s.failed.Reason})
	return *s.failed, nil
}
