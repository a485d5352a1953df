package council

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Status is how far a run has come.
type Status string

// The statuses. A run that is not complete or cancelled can be resumed.
const (
	Planned     Status = "planned"
	Running     Status = "running"
	Awaiting    Status = "awaiting-approval"
	Blocked     Status = "blocked"     // For want of budget, credit or quota.
	Interrupted Status = "interrupted" // It has work to do and no process.
	Failed      Status = "failed"
	Complete    Status = "complete"
	Cancelled   Status = durable.Cancelled
)

// Run is a run as it stands, redacted. Its JSON form is run.json. Nothing reads that
// back, so redaction cannot harm a run.
type Run struct {
	SchemaVersion int       `json:"schemaVersion"`
	ID            string    `json:"runId"`
	Workflow      string    `json:"workflowId"`
	Goal          string    `json:"goal"`
	Status        Status    `json:"status"`
	Error         string    `json:"error,omitempty"`
	CreatedAt     time.Time `json:"createdAt"`
	UpdatedAt     time.Time `json:"updatedAt"`

	Root     string `json:"sourceRoot"`
	Base     string `json:"baseCommit"`
	Worktree string `json:"worktreePath,omitempty"`
	Branch   string `json:"branchName,omitempty"`
	Commit   string `json:"commit,omitempty"`
	Changed  bool   `json:"changed"`
	// Verified means that there are checks, and that the latest tree passed them.
	Verified bool `json:"verified"`
	// Change is the latest tree.
	Change *Change `json:"change,omitempty"`

	ActiveAgent   string         `json:"activeAgentId,omitempty"`
	Pending       *Approval      `json:"pendingApproval,omitempty"`
	Approvals     []Approval     `json:"approvals"`
	Results       []Result       `json:"results"`
	Verifications []Verification `json:"verifications"`
	Attempts      []Attempt      `json:"attempts"`
	Cost          Cost           `json:"cost"`

	// Events are the lines of events.jsonl.
	Events []Event `json:"-"`
}

// Approval is a gate that was reached, and any decision on it.
type Approval struct {
	ID          string    `json:"approvalId"`
	Run         string    `json:"runId"`
	Risk        Tier      `json:"risk"`
	Title       string    `json:"title"`
	Detail      string    `json:"detail"`
	RequestedAt time.Time `json:"requestedAt"`
	// Tree is what a final gate is bound to. Diff is set while that gate is pending.
	Tree string `json:"tree,omitempty"`
	Diff string `json:"diff,omitempty"`

	// Decision is approve, reject, or cancelled if the run was cancelled meanwhile.
	Decision  string    `json:"decision,omitempty"`
	DecidedAt time.Time `json:"decidedAt,omitzero"`
	Actor     string    `json:"actor,omitempty"`
	Note      string    `json:"note,omitempty"`
	InAdvance bool      `json:"inAdvance,omitempty"`
}

// Attempt is one request to a model or a coding CLI.
type Attempt struct {
	Agent string `json:"agentId"`
	Selection
	// Cost is what it is known to have cost, plus what it may have.
	Cost money.USD `json:"cost"`

	no   int
	call string
	// last means that it decided its call.
	last bool
}

// Cost is in dollars. Held may have been billed, and Cap is nil if there is none.
type Cost struct {
	Spent money.USD  `json:"spent"`
	Held  money.USD  `json:"held"`
	Cap   *money.USD `json:"cap"`
	// Unpriced means that the cost of some request is not known.
	Unpriced bool `json:"unpriced,omitempty"`
}

// Status returns a run as it stands, whoever owns it. It also brings the evidence of
// a run with no owner up to date, which a crash may have left behind.
func (r *Runner) Status(ctx context.Context, id string) (*Run, error) {
	s, err := r.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.report(ctx)
}

// Look is [Runner.Status] for a caller that must write nothing.
func (r *Runner) Look(ctx context.Context, id string) (*Run, error) {
	s, err := r.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.read(ctx)
}

// report is [session.publish] for a caller that does no work.
func (s *session) report(ctx context.Context) (*Run, error) {
	run, err := s.read(ctx)
	if err == nil && run.Status != Running {
		_ = s.keep(run) // The project may be gone, read-only or on another machine.
	}
	return run, err
}

// List returns up to limit runs, newest first.
func (r *Runner) List(ctx context.Context, limit int) ([]*Run, error) {
	all, err := r.Engine.Latest(ctx, Kind, limit)
	runs := make([]*Run, 0, len(all))
	for _, listed := range all {
		switch run, err := r.Look(ctx, listed.ID); {
		case err == nil:
			runs = append(runs, run)
		case !errors.Is(err, store.ErrNoRun): // Otherwise it has just been deleted.
			return nil, err
		}
	}
	return runs, err
}

// publish reads the run and writes its evidence.
func (s *session) publish(ctx context.Context) (*Run, error) {
	run, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	return run, s.keep(run)
}

func (s *session) keep(run *Run) error {
	record, err := json.MarshalIndent(run, "", "  ")
	var lines []byte
	for i := 0; i < len(run.Events) && err == nil; i++ {
		var line []byte
		line, err = json.Marshal(&run.Events[i])
		lines = append(append(lines, line...), '\n')
	}
	if err == nil {
		err = errors.Join(s.Keep(s.Root, s.id, "events.jsonl", lines), s.Keep(s.Root, s.id, "run.json", append(record, '\n')))
	}
	if err != nil {
		return fmt.Errorf("evidence of run %s: %w", s.id, err)
	}
	return nil
}
