package job

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// UnfinishedError refuses a new run of jobs that the latest run of their file still
// holds, since both would be paid for. [Pass.Again] lifts it.
type UnfinishedError struct {
	Run string
	// Owned means that a process is working on that run.
	Owned bool
}

func (e *UnfinishedError) Error() string {
	state := "is unfinished"
	if e.Owned {
		state = "is still going"
	}
	return fmt.Sprintf("run %s has these jobs and %s, so a new run would pay for them a second time", e.Run, state)
}

// latestKey holds the id of a file's latest run, so that finding it does not grow with the store.
func latestKey(path string) string { return fmt.Sprintf("job/latest/%x", sha256.Sum256([]byte(path))) }

// mindEarlier keeps a new run from repeating the latest one of its file unnoticed. Jobs
// are compared too, as a program may write other work to the same path each time.
func (s *session) mindEarlier(ctx context.Context, id string) error {
	runs, path := s.Engine.Store(), s.def.Path
	if path == "" || s.pass.Again {
		return nil
	}
	latest, err := runs.Values(ctx, latestKey(path))
	if err != nil || latest[0] == nil || string(latest[0]) == id { // A taken id is refused anyway.
		return err
	}
	run, err := runs.Run(ctx, string(latest[0]))
	if errors.Is(err, store.ErrNoRun) || err == nil && run.Kind != Kind {
		return nil // It was deleted, and its id may have been used again.
	}
	if err != nil {
		return err
	}
	earlier, err := definitionOf(run)
	if err != nil || earlier.Path != path {
		return err
	}
	units, err := runs.Units(ctx, run.ID)
	if err != nil {
		return err
	}
	same, accepted := sameJobs(earlier.Jobs, s.def.Jobs), 0
	if len(same) > 0 && run.Status != store.Completed {
		return &UnfinishedError{Run: run.ID, Owned: run.Owned}
	}
	for _, u := range units {
		if same[u.ID] && u.State == Accepted {
			accepted++
		}
	}
	if accepted > 0 {
		s.note(fmt.Sprintf("Run %s already accepted %d of these jobs. This run does them again, and pays for any metered calls.", run.ID, accepted))
	}
	return nil
}

// sameJobs returns the ids of the jobs that ask the same in both lists, of whichever model.
func sameJobs(earlier, now []Job) map[string]bool {
	asked, same := make(map[string]Prompt, len(earlier)), map[string]bool{}
	for i := range earlier {
		asked[earlier[i].ID] = earlier[i].Prompt
	}
	for i := range now {
		if prompt, ok := asked[now[i].ID]; ok && prompt == now[i].Prompt {
			same[now[i].ID] = true
		}
	}
	return same
}
