package job

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// The names of a job's steps. Those of a round are followed by its number, and a
// check that goes on after a question by the number of the continuation as well.
const (
	proofStep = "proof"
	sealStep  = "seal"

	worktreeStep = "worktree"
	setupStep    = "setup"
	answerStep   = "answer"
	outcomeStep  = "outcome"
	checkStep    = "check"
	continueStep = "continue"
	commitStep   = "commit"
	removeStep   = "remove"
)

func stepKey(name string, numbers ...int) string {
	for _, n := range numbers {
		name += "/" + strconv.Itoa(n)
	}
	return name
}

// The JSON forms of the types below are stored formats: the results of those steps.
type (
	// prepared is a worktree as the model finds it.
	prepared struct {
		Setup *Acceptance `json:"setup,omitempty"`
		Tree  string      `json:"tree"`
		// Omitted is what the setup left that git ignores.
		Omitted []string `json:"omitted,omitempty"`
	}

	// judgement is one check of an answer.
	judgement struct {
		Acceptance
		// Attempt is the number of the try that gave the answer.
		Attempt int `json:"attempt"`
		// Request is the question that the check asked.
		Request *interrupt.Request `json:"request,omitempty"`
		Changes *Changes           `json:"changes,omitempty"`
		Ended   time.Time          `json:"ended,omitzero"`
	}

	// continuation is the start of a check that goes on after an answer.
	continuation struct {
		Interrupt string    `json:"interrupt"`
		Started   time.Time `json:"started"`
	}

	// kept is where accepted work is.
	kept struct {
		Branch string `json:"branch"`
		Commit string `json:"commit"`
	}

	// removal is the end of a worktree.
	removal struct {
		At     time.Time `json:"at"`
		Forced bool      `json:"forced,omitempty"`
	}
)

// history is what one job's journal says.
type history struct {
	attempts []durable.Attempt
	proof    *Acceptance
	// rounds holds them in order, from the first.
	rounds []*pastRound
}

type pastRound struct {
	worktree *workspace.Worktree
	prepared *prepared
	// checks holds the first check, and then that of each continuation which ended.
	checks        []*judgement
	continuations []*continuation
	kept          *kept
	removal       *removal
}

func historyOf(ctx context.Context, s store.Reader, run, job string) (*history, error) {
	records, err := s.Records(ctx, run, job)
	if err != nil {
		return nil, err
	}
	return readHistory(records)
}

// histories reads the journals of all of a run's jobs at once, by id.
func histories(ctx context.Context, s store.Reader, run string, jobs []Job) (map[string]*history, error) {
	records, err := s.Records(ctx, run, "")
	if err != nil {
		return nil, err
	}
	journals := make(map[string][]store.Record, len(jobs))
	for _, r := range records {
		journals[r.Unit] = append(journals[r.Unit], r)
	}
	all := make(map[string]*history, len(jobs))
	for i := range jobs {
		if all[jobs[i].ID], err = readHistory(journals[jobs[i].ID]); err != nil {
			return nil, fmt.Errorf("run %s: %w", run, err)
		}
	}
	return all, nil
}

func readHistory(records []store.Record) (*history, error) {
	attempts, err := durable.Attempts(records)
	if err != nil {
		return nil, err
	}
	h := &history{attempts: attempts}
	for _, r := range records {
		if into := h.place(r.Key); into != nil && r.Phase == store.Result {
			if err := durable.Decode(r.Body, into); err != nil {
				return nil, fmt.Errorf("record %s of job %s is damaged: %w", r.Key, r.Unit, err)
			}
		}
	}
	return h, nil
}

// place returns where the result of a step belongs, or nil.
func (h *history) place(key string) any {
	name, no := splitKey(key)
	if name == proofStep {
		return &h.proof
	}
	if no == 0 {
		return nil
	}
	for len(h.rounds) < no {
		h.rounds = append(h.rounds, &pastRound{})
	}
	switch r := h.rounds[no-1]; name {
	case worktreeStep:
		return &r.worktree
	case setupStep:
		return &r.prepared
	case checkStep:
		r.checks = append(r.checks, &judgement{})
		return r.checks[len(r.checks)-1]
	case continueStep:
		r.continuations = append(r.continuations, &continuation{})
		return r.continuations[len(r.continuations)-1]
	case commitStep:
		return &r.kept
	case removeStep:
		return &r.removal
	}
	return nil
}

// splitKey returns the name of a step and its round, or 0 if it has none.
func splitKey(key string) (name string, round int) {
	name, rest, _ := strings.Cut(key, "/")
	if end := strings.IndexAny(rest, "/#"); end >= 0 {
		rest = rest[:end]
	}
	if rest != "" {
		round, _ = strconv.Atoi(rest)
	}
	return name, round
}

// last returns the latest round, which is empty if there has been none.
func (h *history) last() *pastRound {
	if len(h.rounds) == 0 {
		return &pastRound{}
	}
	return h.rounds[len(h.rounds)-1]
}

// verdict returns the round's latest check, or nil.
func (r *pastRound) verdict() *judgement {
	if len(r.checks) == 0 {
		return nil
	}
	return r.checks[len(r.checks)-1]
}

// answer returns the answer that was checked last.
func (h *history) answer() string {
	if check := h.last().verdict(); check != nil {
		for i := range h.attempts {
			if h.attempts[i].No == check.Attempt {
				return answerOf(&h.attempts[i])
			}
		}
	}
	return ""
}
