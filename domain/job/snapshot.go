package job

import (
	"context"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Snapshot is a run as it stands. Its JSON form is what `jobs status` prints.
type Snapshot struct {
	Run    RunView        `json:"run"`
	Budget BudgetView     `json:"budget"`
	Counts map[string]int `json:"counts"`
	Jobs   []View         `json:"jobs"`
	// Reservations has a row for every try, and Attempts for those that have a result.
	Attempts     []AttemptView     `json:"attempts"`
	Reservations []ReservationView `json:"reservations"`
	// Interrupts are the questions that checks asked, and Continuations the checks that followed.
	Interrupts    []InterruptView    `json:"interrupts"`
	Continuations []ContinuationView `json:"continuations"`
	ReadAt        float64            `json:"read_at"`
}

// RunView is the run in a [Snapshot].
type RunView struct {
	ID          string       `json:"id"`
	CreatedAt   float64      `json:"created_at"`
	JobsPath    string       `json:"jobs_path"`
	MaxParallel int          `json:"max_parallel"`
	Status      store.Status `json:"status"`
	// Reason says why the run is not going on, if it is unfinished.
	Reason          *string `json:"reason"`
	DisallowedTools *string `json:"disallowed_tools"`
	// WorkspaceRoot holds the worktrees, and BaseRefs has each isolated job's commit.
	WorkspaceRoot *string           `json:"workspace_root"`
	BaseRefs      map[string]string `json:"workspace_base_refs"`
}

// BudgetView is a run's money and tokens.
type BudgetView struct {
	// Cap is nil for a run without one.
	Cap      *money.USD `json:"cap_usd"`
	Spent    money.USD  `json:"spent_usd"`
	Held     money.USD  `json:"held_usd"`
	Reserved money.USD  `json:"reserved_usd"`
	Usage    UsageView  `json:"usage"`
}

// View is one job in a [Snapshot].
type View struct {
	ID    string `json:"id"`
	State string `json:"state"`
	// EffectiveState is pending for a job whose process died while it ran, and
	// expired for one whose question has lapsed.
	EffectiveState string  `json:"effective_state"`
	CreatedAt      float64 `json:"created_at"`
	UpdatedAt      float64 `json:"updated_at"`
	Error          *string `json:"error"`
	// Answer is what the check accepted.
	Answer *string   `json:"answer"`
	Cost   money.USD `json:"cost_usd"`
	// Branch and Commit hold its accepted changes.
	Branch *string `json:"branch"`
	Commit *string `json:"commit"`
	// Proof is the check on the base, for a job that asks for one.
	Proof *Acceptance `json:"proof"`
	// Job is the definition, redacted.
	Job any `json:"job"`
	// Tries is how many requests the job has sent.
	Tries int `json:"-"`

	definition *Job
	history    *history
}

// Look reads a run, whoever owns it.
func Look(ctx context.Context, s store.Reader, redactor *redact.Redactor, id string) (*Snapshot, error) {
	run, d, err := read(ctx, s, id)
	if err != nil {
		return nil, err
	}
	// In this order, a job that is seen to have ended has all its records.
	units, err := s.Units(ctx, id)
	if err != nil {
		return nil, err
	}
	past, err := histories(ctx, s, id, d.Jobs)
	if err != nil {
		return nil, err
	}
	interrupts, err := durable.Interrupts(ctx, s, id)
	if err != nil {
		return nil, err
	}
	if err := durable.Recheck(ctx, s, &run); err != nil {
		return nil, err
	}
	summary, err := durable.Summarize(ctx, s, run)
	if err != nil {
		return nil, err
	}
	if len(units) != len(d.Jobs) {
		return nil, fmt.Errorf("run %s is damaged: it has %d jobs and %d states", id, len(d.Jobs), len(units))
	}

	snap, lapsed := newSnapshot(summary, d), map[string]bool{}
	for _, i := range interrupts {
		view := interruptView(i, redactor)
		snap.Interrupts, lapsed[i.Unit] = append(snap.Interrupts, view), view.Lapsed
	}
	for i, u := range units {
		view := View{
			ID: u.ID, State: u.State, EffectiveState: u.State, CreatedAt: snap.Run.CreatedAt, UpdatedAt: seconds(u.UpdatedAt),
			Error: orNil(u.Reason), Job: redactor.Value(&d.Jobs[i]), definition: &d.Jobs[i], history: past[u.ID],
		}
		switch {
		case u.State == durable.Running && !run.Owned:
			view.EffectiveState = durable.Pending
		case u.State == durable.Waiting && lapsed[u.ID]:
			view.EffectiveState = Expired
		}
		snap.add(&view, run.Owned)
	}
	return snap, nil
}

func newSnapshot(run durable.Summary, d *definition) *Snapshot {
	totals := run.Totals
	snap := &Snapshot{
		Run: RunView{
			ID: run.ID, CreatedAt: seconds(run.CreatedAt), JobsPath: d.Path, MaxParallel: max(d.MaxParallel, 1),
			Status: run.Status, Reason: orNil(run.Reason), DisallowedTools: orNil(d.DisallowedTools),
			WorkspaceRoot: orNil(d.WorkspaceRoot), BaseRefs: map[string]string{},
		},
		Budget: BudgetView{Spent: totals.Spent, Held: totals.Held, Reserved: totals.Reserved, Usage: *usageView(&totals.Usage)},
		Counts: map[string]int{}, ReadAt: seconds(time.Now()), Jobs: make([]View, 0, len(d.Jobs)),
		Attempts: make([]AttemptView, 0, len(d.Jobs)), Reservations: make([]ReservationView, 0, len(d.Jobs)),
		Interrupts: []InterruptView{}, Continuations: []ContinuationView{},
	}
	if len(d.Pins.Bases) > 0 {
		snap.Run.WorkspaceRoot, snap.Run.BaseRefs = new(d.workspaceRoot(run.ID)), d.Pins.Bases
	}
	if run.Cap != money.Unlimited {
		snap.Budget.Cap = &run.Cap
	}
	for _, state := range States {
		snap.Counts[state] = 0
	}
	return snap
}

// add completes a job's view from its history, and gives it its rows in each list.
func (s *Snapshot) add(job *View, owned bool) {
	h := job.history
	for i := range h.attempts {
		a := &h.attempts[i]
		_, no := splitKey(a.Key)
		round := h.rounds[no-1]
		job.Tries, job.Cost = job.Tries+1, job.Cost+a.Cost.Spent
		s.Reservations = append(s.Reservations, reservationView(s.tryView(job.ID, a, len(s.Reservations)), a, no, round, owned))
		if !a.Open && !a.Lost {
			s.Attempts = append(s.Attempts, attemptView(s.tryView(job.ID, a, len(s.Attempts)), job.definition, a, round))
		}
	}
	for _, round := range h.rounds {
		s.addContinuations(job, round, owned)
	}
	if job.Proof = h.proof; job.State == Accepted {
		job.Answer = new(h.answer())
	}
	if kept := h.last().kept; kept != nil {
		job.Branch, job.Commit = &kept.Branch, &kept.Commit
	}
	s.Counts[job.EffectiveState]++
	s.Jobs = append(s.Jobs, *job)
}

// Succeeded reports whether every job was accepted.
func (s *Snapshot) Succeeded() bool { return s.Counts[Accepted] == len(s.Jobs) }

// Failures returns how many jobs have ended without being accepted.
func (s *Snapshot) Failures() (n int) {
	for state, count := range s.Counts {
		if durable.IsFinal(state) && state != Accepted {
			n += count
		}
	}
	return n
}

func seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

func stamp(t time.Time) *event.Timestamp { return new(event.At(t)) }

func orNil[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
