package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/overview"
	"github.com/llm-kit-go/llm-kit/ports/token"
)

// Order asks for a run.
type Order struct {
	Kind   string   `json:"kind" enum:"jobs,pipeline,council"`
	File   string   `json:"file" minLength:"1" maxLength:"1000" doc:"The jobs, pipeline or council file, from the server's project directory"`
	Goal   string   `json:"goal,omitempty" maxLength:"20000" doc:"A council's goal"`
	Models []string `json:"models,omitempty" maxItems:"16" doc:"For jobs and pipelines: registry ids in fallback order, in place of the file's"`
	Again  bool     `json:"again,omitempty" doc:"For jobs: start although the latest run of the same jobs is unfinished, and pay for both"`
	Capped
}

// Verdict is a person's reply to a question.
type Verdict struct {
	Action interrupt.Action `json:"action" enum:"answer,reject"`
	Input  json.RawMessage  `json:"input,omitempty" doc:"The answer, which must satisfy the question's schema. Absent means null"`
	Reason string           `json:"reason,omitempty" maxLength:"2000" doc:"Why it is rejected"`
}

// Cancellation asks for work to end.
type Cancellation struct {
	Units  []string `json:"units,omitempty" maxItems:"500" doc:"Absent means all"`
	Reason string   `json:"reason,omitempty" maxLength:"900"`
}

// Started names a run that workers have been handed. It tells nothing more, since
// the caller may lack the read scope.
type Started struct {
	Run string `json:"run"`
}

// Cancelled names the units that a cancel ended.
type Cancelled struct {
	Units []string `json:"units"`
}

func acting(id, path string, scope token.Scope, status int, summary string) endpoint {
	return endpoint{id: id, method: http.MethodPost, path: path, scope: scope, summary: summary, status: status, failure: http.StatusUnprocessableEntity}
}

func (s *Server) addWork() {
	files := reading("list-files", "/files", "List the project's files that can be started")
	files.scope = token.Run
	handle(s, files, func(context.Context, *struct{}) (Files, error) { return findFiles(s.Env.Dir) })

	handle(s, acting("start-run", "/runs", token.Run, http.StatusAccepted, "Start jobs, a pipeline or a council, and return at once"), s.start)
	handle(s, acting("resume-run", "/runs/{run}/resume", token.Run, http.StatusAccepted, "Go on with a run, with a higher cap if need be"), s.resume)
	handle(s, acting("cancel-run", "/runs/{run}/cancel", token.Run, http.StatusOK, "End a run's unfinished units"), s.cancel)
	decide := acting("decide", "/runs/{run}/questions/{question}/decision", token.Approve, http.StatusOK, "Answer or reject a question")
	decide.failure = 0
	handle(s, decide, s.decide)
}

func (s *Server) resume(ctx context.Context, in *struct {
	OfRun
	Body Capped
}) (Started, error) {
	limit, err := s.Limits.capOf(in.Body)
	if err != nil {
		return Started{}, err
	}
	if run, err := s.Engine.Store().Run(ctx, in.Run); err == nil && run.Kind == agent.RunKind {
		return Started{}, fmt.Errorf("%s is a session, which goes on with its next turn", in.Run)
	}
	return Started{in.Run}, s.Desk.Submit(ctx, in.Run, limit)
}

func (s *Server) cancel(ctx context.Context, in *struct {
	OfRun
	Body Cancellation
}) (Cancelled, error) {
	// Once asked for, a cancel goes through even if the caller leaves.
	ended, err := s.Engine.Cancel(context.WithoutCancel(ctx), in.Run, cmp.Or(in.Body.Reason, "cancelled by "+callerOf(ctx).Name), in.Body.Units...)
	s.updateEvidence(ctx, in.Run)
	cancelled := Cancelled{Units: []string{}}
	for _, u := range ended {
		if u.Cancelled {
			cancelled.Units = append(cancelled.Units, u.ID)
		}
	}
	return cancelled, err
}

// decide hands nothing to the workers, since that takes the run scope. A run that
// they already have wakes by itself.
func (s *Server) decide(ctx context.Context, in *struct {
	OfRun
	Question string `path:"question" maxLength:"200"`
	Body     Verdict
}) (*overview.Decision, error) {
	asked, _, err := s.Engine.Decide(ctx, in.Run, in.Question, durable.Decision{Decision: interrupt.Decision(in.Body), By: callerOf(ctx).Name})
	if err != nil {
		return nil, err
	}
	s.updateEvidence(ctx, in.Run)
	return s.Viewer.Question(asked).Decision, nil
}

// updateEvidence brings a council's files up to date, since no worker comes back to
// a run that has ended. Other kinds have no such files, and the store has it all.
func (s *Server) updateEvidence(ctx context.Context, run string) { _, _ = s.Councils.Status(ctx, run) }
