package job

import (
	"encoding/json"
	"slices"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// TryView names one request of a job, in either list of a [Snapshot].
type TryView struct {
	// ID is the row's place in its list, from 1.
	ID        int    `json:"id"`
	RunID     string `json:"run_id"`
	JobID     string `json:"job_id"`
	AttemptNo int    `json:"attempt_no"`
	Endpoint  string `json:"endpoint"`
	Backend   string `json:"backend"`
	Model     string `json:"model"`
}

// AttemptView is a request that has a result.
type AttemptView struct {
	TryView
	Status        string           `json:"status"`
	StartedAt     *event.Timestamp `json:"started_at"`
	EndedAt       *event.Timestamp `json:"ended_at"`
	Error         *ErrorView       `json:"error"`
	HaltKind      *llm.ErrorKind   `json:"halt_kind"`
	DroppedParams []string         `json:"dropped_params"`
	// ForwardedParams are the extras that went to an HTTP service unchecked.
	ForwardedParams []string            `json:"forwarded_params"`
	Controls        []harness.ControlID `json:"execution_controls_applied"`
	Usage           *UsageView          `json:"usage"`
	Cost            CostView            `json:"cost"`
	ResponseText    string              `json:"response_text"`
	Reasoning       string              `json:"reasoning"`
	FinishReason    *string             `json:"finish_reason"`
	Acceptance      *Acceptance         `json:"acceptance"`
	// Changes is what the try, and those before it in its round, did to the worktree.
	Changes  *Changes `json:"changes"`
	Worktree *string  `json:"workspace"`
	Base     *string  `json:"base_ref"`
	WorktreeView
}

// WorktreeView is what has become of the worktree in which a try worked.
type WorktreeView struct {
	// WorktreeStatus is "none", "isolated" or "removed", and Why explains the first.
	WorktreeStatus string   `json:"workspace_status"`
	Why            *string  `json:"workspace_reason"`
	RemovedAt      *float64 `json:"workspace_removed_at"`
	Forced         bool     `json:"workspace_removal_forced"`
}

// ErrorView is why an attempt failed.
type ErrorView struct {
	Code    string        `json:"code"`
	Kind    llm.ErrorKind `json:"kind"`
	Message string        `json:"message"`
}

// UsageView counts tokens. Input includes those read from a cache.
type UsageView struct {
	Input     int64 `json:"input_tokens"`
	Output    int64 `json:"output_tokens"`
	CacheHit  int64 `json:"cache_hit_tokens"`
	Reasoning int64 `json:"reasoning_tokens"`
	Total     int64 `json:"total_tokens"`
}

// CostView is what an attempt cost, and who paid.
type CostView struct {
	Class  *route.Class      `json:"class"`
	Reason string            `json:"reason"`
	Spent  money.USD         `json:"spent_usd"`
	Held   money.USD         `json:"held_usd"`
	Source *route.CostSource `json:"source"`
}

// ReservationView is a request as it was recorded before it was sent.
type ReservationView struct {
	TryView
	// BudgetNo is which of the job's max_attempts it served.
	BudgetNo   int              `json:"budget_no"`
	Reserved   money.USD        `json:"reserved_usd"`
	ReservedAt *event.Timestamp `json:"reserved_at"`
	Worktree   *string          `json:"workspace_path"`
	ArmedAt    *event.Timestamp `json:"invoke_armed_at"`
	ResolvedAt *event.Timestamp `json:"resolved_at"`
	// Disposition is "completed" or "process_lost", and nil while in flight.
	Disposition *string `json:"disposition"`
	LossReason  *string `json:"loss_reason"`
	WorktreeView
}

func (s *Snapshot) tryView(job string, a *durable.Attempt, before int) TryView {
	return TryView{ID: before + 1, RunID: s.Run.ID, JobID: job, AttemptNo: a.No, Endpoint: a.Entry, Backend: a.Kind, Model: a.Model}
}

func forwarded(j *Job, a *durable.Attempt) []string {
	names := []string{}
	for _, extras := range []map[string]json.RawMessage{j.Options.Extras, j.ModelOptions[a.Entry].Extras} {
		for name := range extras {
			if !slices.Contains(route.HarnessKinds, a.Kind) {
				names = append(names, "extras."+name)
			}
		}
	}
	slices.Sort(names)
	return names
}

func attemptView(try TryView, j *Job, a *durable.Attempt, round *pastRound) AttemptView {
	view := AttemptView{
		TryView: try, Status: a.Status(), StartedAt: stamp(a.Started), EndedAt: stamp(a.Started.Add(a.Wall)),
		DroppedParams: append([]string{}, a.Dropped...), Controls: append([]harness.ControlID{}, a.Applied...),
		Cost: CostView{orNil(a.Class), a.Reason, a.Cost.Spent, a.Cost.Held, orNil(a.CostSource)}, WorktreeView: worktreeView(round),
		ForwardedParams: forwarded(j, a),
	}
	if round.worktree != nil {
		view.Worktree, view.Base = &round.worktree.Dir, &round.worktree.Base
	}
	if len(round.checks) > 0 && round.checks[0].Attempt == a.No {
		view.Acceptance, view.Changes = &round.checks[0].Acceptance, round.verdict().Changes
	}
	if a.Err != nil {
		view.Error = &ErrorView{a.ErrorCode(), a.Err.Kind, a.Err.Message}
		if route.IsHalt(a.Err.Kind) {
			view.HaltKind = &a.Err.Kind
		}
	}
	if r := a.Response; r != nil {
		view.ResponseText, view.Reasoning = r.Message.Text(), r.Message.Reasoning()
		view.FinishReason, view.Usage = orNil(r.RawFinish), usageView(r.Usage)
	}
	return view
}

func worktreeView(round *pastRound) WorktreeView {
	switch r := round.removal; {
	case round.worktree == nil:
		return WorktreeView{WorktreeStatus: "none", Why: new("not isolated")}
	case r != nil:
		return WorktreeView{WorktreeStatus: "removed", RemovedAt: new(seconds(r.At)), Forced: r.Forced}
	}
	return WorktreeView{WorktreeStatus: "isolated"}
}

func reservationView(try TryView, a *durable.Attempt, budgetNo int, round *pastRound, owned bool) ReservationView {
	view := ReservationView{TryView: try, BudgetNo: budgetNo, Reserved: a.Reserved, ReservedAt: stamp(a.Started), ArmedAt: stamp(a.Started)}
	if view.WorktreeView = worktreeView(round); round.worktree != nil {
		view.Worktree = &round.worktree.Dir
	}
	switch {
	case a.Lost || a.Open && !owned:
		view.Disposition, view.LossReason = new("process_lost"), new("its process died during the call")
	case !a.Open:
		view.Disposition, view.ResolvedAt = new("completed"), stamp(a.Started.Add(a.Wall))
	}
	return view
}

func usageView(u *llm.Usage) *UsageView {
	if u == nil {
		return nil
	}
	return &UsageView{u.Prompt(), u.Output, u.CacheRead, u.Reasoning, u.Total()}
}
