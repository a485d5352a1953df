package job

import (
	"context"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// Evidence is what a person needs in order to judge a job's work.
type Evidence struct {
	// Checks holds the checks of each try's answer, by the try's number.
	Checks map[int][]Acceptance
	// Latest is the last check, and Changes what it found in the worktree. Either may be nil.
	Latest  *Acceptance
	Changes *Changes

	// given is the tree that the latest round began with.
	given string
}

// ReadEvidence reads the checks of one job, whoever owns its run.
func ReadEvidence(ctx context.Context, s store.Reader, run, job string) (*Evidence, error) {
	records, err := s.Records(ctx, run, job)
	if err != nil {
		return nil, err
	}
	// Attempts are most of a long journal, and dear to decode.
	h, err := readHistory(slices.DeleteFunc(records, func(r store.Record) bool { return strings.Contains(r.Key, "#") }))
	if err != nil {
		return nil, err
	}
	e := &Evidence{Checks: map[int][]Acceptance{}}
	for _, round := range h.rounds {
		for _, check := range round.checks {
			try := round.checks[0].Attempt
			e.Checks[try], e.Latest = append(e.Checks[try], check.Acceptance), &check.Acceptance
			if check.Changes != nil && round.prepared != nil {
				e.Changes, e.given = check.Changes, round.prepared.Tree
			}
		}
	}
	return e, nil
}

// Diff returns the start of the changes as a patch, from the job's repository. It
// needs Changes.
func (e *Evidence) Diff(ctx context.Context, s store.Reader, repos workspace.Opener, run, job string, limit int) (workspace.Diff, error) {
	_, d, err := read(ctx, s, run)
	if err != nil {
		return workspace.Diff{}, err
	}
	repo, err := repos.Open(ctx, d.Jobs[slices.IndexFunc(d.Jobs, func(j Job) bool { return j.ID == job })].Directory)
	if err != nil {
		return workspace.Diff{}, err
	}
	return repo.Diff(ctx, e.given, e.Changes.Tree, limit)
}
