package job

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	Jobs   []JobView      `json:"jobs"`
	// Reservations has a row for every try, and Attempts for those that have a result.
	Attempts     []AttemptView     `json:"attempts"`
	Reservations []ReservationView `json:"reservations"`
	ReadAt       float64           `json:"read_at"`
}

// RunView is the run in a [Snapshot].
type RunView struct {
	ID          string       `json:"id"`
	CreatedAt   float64      `json:"created_at"`
	JobsPath    string       `json:"jobs_path"`
	MaxParallel int          `json:"max_parallel"`
	Status      store.Status `json:"status"`
	// Reason says why the run is not going on, if it is unfinished.
	Reason *string `json:"reason"`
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

// JobView is one job in a [Snapshot].
type JobView struct {
	ID    string `json:"id"`
	State string `json:"state"`
	// EffectiveState is pending for a job whose process died while it ran.
	EffectiveState string  `json:"effective_state"`
	CreatedAt      float64 `json:"created_at"`
	UpdatedAt      float64 `json:"updated_at"`
	Error          *string `json:"error"`
	// Answer is what the check accepted.
	Answer *string   `json:"answer"`
	Cost   money.USD `json:"cost_usd"`
	// Job is the definition, redacted.
	Job any `json:"job"`
	// Tries is how many requests the job has sent.
	Tries int `json:"-"`
}

// Look reads a run, whoever owns it.
func Look(ctx context.Context, s store.Reader, redactor *redact.Redactor, id string) (*Snapshot, error) {
	run, file, err := read(ctx, s, id)
	if err != nil {
		return nil, err
	}
	// In this order, a job that is seen to have ended has all its records.
	units, err := s.Units(ctx, id)
	if err != nil {
		return nil, err
	}
	records, err := s.Records(ctx, id, "")
	if err != nil {
		return nil, err
	}
	summary, err := durable.Summarize(ctx, s, run)
	if err != nil {
		return nil, err
	}
	if len(units) != len(file.Jobs) {
		return nil, fmt.Errorf("run %s is damaged: it has %d jobs and %d states", id, len(file.Jobs), len(units))
	}

	snap := newSnapshot(summary, file)
	journals := map[string][]store.Record{}
	for _, r := range records {
		journals[r.Unit] = append(journals[r.Unit], r)
	}
	for i, u := range units {
		view := JobView{
			ID: u.ID, State: u.State, EffectiveState: u.State, CreatedAt: snap.Run.CreatedAt, UpdatedAt: seconds(u.UpdatedAt),
			Error: orNil(u.Reason), Job: redactor.Value(&file.Jobs[i]),
		}
		if u.State == durable.Running && !run.Owned {
			view.EffectiveState = durable.Pending
		}
		if err := snap.addAttempts(&view, journals[u.ID], run.Owned); err != nil {
			return nil, fmt.Errorf("run %s: %w", id, err)
		}
		snap.Counts[view.EffectiveState]++
		snap.Jobs = append(snap.Jobs, view)
	}
	return snap, nil
}

func newSnapshot(run durable.Summary, file *File) *Snapshot {
	totals := run.Totals
	snap := &Snapshot{
		Run: RunView{
			ID: run.ID, CreatedAt: seconds(run.CreatedAt), JobsPath: file.Path, MaxParallel: max(file.MaxParallel, 1),
			Status: run.Status, Reason: orNil(run.Reason),
		},
		Budget: BudgetView{Spent: totals.Spent, Held: totals.Held, Reserved: totals.Reserved, Usage: *usageView(&totals.Usage)},
		Counts: map[string]int{}, Attempts: []AttemptView{}, Reservations: []ReservationView{}, ReadAt: seconds(time.Now()),
	}
	if run.Cap != money.Unlimited {
		snap.Budget.Cap = &run.Cap
	}
	for _, state := range States {
		snap.Counts[state] = 0
	}
	return snap
}

func (s *Snapshot) addAttempts(job *JobView, journal []store.Record, owned bool) error {
	attempts, err := durable.Attempts(journal)
	if err != nil {
		return err
	}
	for i := range attempts {
		a := &attempts[i]
		round := strings.TrimPrefix(a.Key, answerKey)
		job.Tries, job.Cost = job.Tries+1, job.Cost+a.Cost.Spent
		no, _ := strconv.Atoi(round)
		s.Reservations = append(s.Reservations, reservationView(s.tryView(job.ID, a, len(s.Reservations)), a, no, owned))
		if a.Open || a.Lost {
			continue
		}
		view := attemptView(s.tryView(job.ID, a, len(s.Attempts)), a)
		at := slices.IndexFunc(journal, func(r store.Record) bool { return r.Key == checkKey+round })
		if a.Err == nil && at >= 0 {
			if err := json.Unmarshal(journal[at].Body, &view.Acceptance); err != nil {
				return fmt.Errorf("the check of job %s is damaged: %w", job.ID, err)
			}
			if view.Acceptance.Accepted {
				job.Answer = new(answerOf(a))
			}
		}
		s.Attempts = append(s.Attempts, view)
	}
	return nil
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
