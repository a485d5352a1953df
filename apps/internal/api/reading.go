package api

import (
	"context"
	"net/http"

	"github.com/llm-kit-go/llm-kit/domain/access"
	"github.com/llm-kit-go/llm-kit/domain/overview"
	"github.com/llm-kit-go/llm-kit/ports/store"
	"github.com/llm-kit-go/llm-kit/ports/token"
)

// The parameters that several operations share. They are exported so that the
// library sees them when they are embedded.
type (
	// OfRun names a run.
	OfRun struct {
		Run string `path:"run" maxLength:"200"`
	}
	// OfUnit names a unit, whose id may have any character and so is not in the path.
	OfUnit struct {
		OfRun
		Unit string `query:"unit" required:"true" minLength:"1" maxLength:"200"`
	}
	// Limited sets the size of a page.
	Limited struct {
		Limit int `query:"limit" default:"50" minimum:"1" maximum:"500"`
	}
	// Paged chooses a page.
	Paged struct {
		Limited
		After string `query:"after" maxLength:"200" doc:"The next of the page before"`
	}
)

func reading(id, path, summary string, streams ...string) endpoint {
	return endpoint{id: id, method: http.MethodGet, path: path, scope: token.Read, summary: summary, streams: streams}
}

func (s *Server) addReading() {
	handle(s, endpoint{id: "get-caller", method: http.MethodGet, path: "/caller", summary: "Show the token's name and scopes"},
		func(ctx context.Context, _ *struct{}) (access.Caller, error) { return callerOf(ctx), nil })

	handle(s, reading("list-runs", "/runs", "List runs, newest first"), func(ctx context.Context, in *struct {
		Paged
		Kind   string       `query:"kind" pattern:"^[a-z][a-z0-9-]{0,63}$"`
		Status store.Status `query:"status" enum:"pending,running,waiting,completed"`
	}) (overview.RunPage, error) {
		return s.Viewer.Runs(ctx, store.RunFilter{Kind: in.Kind, Status: in.Status, After: in.After, Limit: in.Limit})
	})

	handle(s, reading("get-run", "/runs/{run}", "Show a run's state, progress and spend"),
		func(ctx context.Context, in *OfRun) (overview.Run, error) { return s.Viewer.Run(ctx, in.Run) })

	handle(s, reading("list-units", "/runs/{run}/units", "List a run's units, such as its jobs"), func(ctx context.Context, in *struct {
		OfRun
		Paged
		State string `query:"state" maxLength:"200" doc:"One of those that the run's units field counts"`
	}) (overview.UnitPage, error) {
		return s.Viewer.Units(ctx, in.Run, store.UnitFilter{State: in.State, After: in.After, Limit: in.Limit})
	})

	handle(s, reading("get-timeline", "/runs/{run}/timeline", "Show a unit's calls, tools, checks and questions"), func(ctx context.Context, in *struct {
		OfUnit
		Limited
		Before int `query:"before" minimum:"0" doc:"Show the calls before the one with this number"`
	}) (overview.Timeline, error) {
		return s.Viewer.Timeline(ctx, in.Run, in.Unit, in.Before, in.Limit)
	})

	handle(s, reading("get-evidence", "/runs/{run}/evidence", "Show a unit's latest answer, check and diff"),
		func(ctx context.Context, in *struct {
			OfUnit
			Whole bool `query:"whole" doc:"Give all of a long answer, and not only its start"`
		}) (overview.Evidence, error) {
			return s.Viewer.Evidence(ctx, in.Run, in.Unit, in.Whole)
		})

	handle(s, reading("list-questions", "/questions", "List the questions that wait for a person, oldest first"), func(ctx context.Context, in *struct {
		Limited
		Run string `query:"run" maxLength:"200" doc:"Only this run's"`
	}) (overview.Inbox, error) {
		return s.Viewer.Inbox(ctx, in.Run, in.Limit)
	})

	handle(s, reading("get-spend", "/spend", "Sum the spend by day, key and model"), func(ctx context.Context, in *struct {
		Days int `query:"days" default:"30" minimum:"1" maximum:"366"`
	}) (overview.Spend, error) {
		return s.Viewer.Spend(ctx, in.Days)
	})
}
