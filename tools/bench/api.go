package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// The least ratios of a time on the usual store to that on the large one. A page of a
// list should take much the same, and a whole export at most ten times as long.
const (
	flat   = 0.5
	linear = 0.1
)

// apiRoute is one thing that a client does, on a site.
type apiRoute struct {
	name   string
	target float64
	time   func(context.Context, *site) (time.Duration, error)
}

// benchAPI times every operation of the HTTP API on a usual store, and on one that
// has ten times as much of everything. Each reply is checked.
func benchAPI(ctx context.Context, r *rig, kind storeKind) error {
	ctx, stop := context.WithTimeout(ctx, 20*time.Minute)
	defer stop()
	return withSites(ctx, r, kind, []siteSize{largeSite, usualSite}, func(sites []*site) error {
		for _, route := range append(readingRoutes(), actingRoutes()...) {
			on := func(s *site) func() (float64, error) {
				return func() (float64, error) {
					took, err := route.time(ctx, s)
					return milliseconds(took), err
				}
			}
			samples := 15
			if route.target == linear {
				samples = 3
			}
			m, err := medians(samples, on(sites[0]), on(sites[1]))
			if err != nil {
				return fmt.Errorf("%s: %w", route.name, err)
			}
			row{measure: kind.name + ", " + route.name + ", ms", ours: m[0], against: "On a tenth", theirs: m[1], lessIsBetter: true, target: route.target}.print()
		}
		return nil
	})
}

func readingRoutes() []apiRoute {
	get := func(name string, target float64, text string, path func(*site) string) apiRoute {
		return apiRoute{name, target, func(ctx context.Context, s *site) (time.Duration, error) {
			_, took, err := s.call(ctx, path(s), "", text)
			return took, err
		}}
	}
	at := func(path string) func(*site) string { return func(*site) string { return path } }
	ofJobs := func(rest string) func(*site) string { return func(s *site) string { return s.jobsRun + rest } }
	return []apiRoute{
		get("the caller", flat, "bench", at("/caller")),
		get("the project's files", flat, "jobs.yaml", at("/files")),
		get("the newest of 10,000 runs", flat, "rows.csv", at("/runs")),
		get("the one chat among them", flat, `"id":"long"`, at("/runs?kind=chat")),
		get("the waiting ones among them", flat, `"id":"long"`, at("/runs?status=waiting")),
		get("a run of a million rows", flat, "rows.csv", at("/runs/rows")),
		get("a run of 2,000 jobs", flat, `"accepted"`, ofJobs("")),
		get("a page of its jobs", flat, `"j49"`, ofJobs("/units")),
		get("a page of its waiting jobs", flat, `"waiting"`, ofJobs("/units?state=waiting&limit=20")),
		get("a job's timeline", flat, `"checks"`, ofJobs("/timeline?unit=j1")),
		get("a job's evidence", flat, `"checks"`, ofJobs("/evidence?unit=j1")),
		get("the timeline of 1,000 calls", flat, "get_current_time", at("/runs/long/timeline?unit=chat")),
		get("the evidence of 1,000 calls", flat, "label", at("/runs/long/evidence?unit=chat")),
		get("20 of 200 questions", flat, "Ship it?", at("/questions?limit=20")),
		get("the spend of 1.2 million calls", flat, "key-4", at("/spend")),
		get("a stream of a finished run", flat, "event: end", func(s *site) string { return s.sheetRun + "/events" }),
		get("a whole session of 1,000 calls", linear, `"stop":"answered"`, at("/sessions/long")),
		get("all events of 2,000 jobs", linear, `"j99"`, ofJobs("/export")),
		get("the report of 2,000 jobs", linear, "j99", ofJobs("/export?format=report")),
		get("10,000 rows as CSV", linear, "T999,", func(s *site) string { return s.sheetRun + "/export?format=rows" }),
	}
}

func actingRoutes() []apiRoute {
	const one = `{"kind": "jobs", "file": "one.yaml", "budget": "0", "again": true}`
	// onWaiting times a request about a new run that waits for money.
	onWaiting := func(verb, text string) func(context.Context, *site) (time.Duration, error) {
		return func(ctx context.Context, s *site) (time.Duration, error) {
			run, _, err := s.start(ctx, one)
			if err == nil {
				err = s.await(ctx, run, "waiting")
			}
			if err != nil {
				return 0, err
			}
			_, took, err := s.call(ctx, run+verb, "{}", text)
			return took, err
		}
	}
	// starting times a start, and then lets the run come to rest.
	starting := func(order string) func(context.Context, *site) (time.Duration, error) {
		return func(ctx context.Context, s *site) (time.Duration, error) {
			run, took, err := s.start(ctx, order)
			if err != nil {
				return 0, err
			}
			_, _, err = s.call(ctx, run+"/cancel", "{}", `"units"`)
			return took, err
		}
	}
	return []apiRoute{
		{"to start a job", flat, starting(one)},
		{"to resume it", flat, onWaiting("/resume", `"run"`)},
		{"to cancel it", flat, onWaiting("/cancel", `["j"]`)},
		{"to begin a turn after 1,000 calls", linear, beginTurn},
		{"to start 2,000 jobs", linear, starting(`{"kind": "jobs", "file": "jobs.yaml", "budget": "0", "again": true}`)},
		{"to start 10,000 rows", linear, starting(`{"kind": "pipeline", "file": "p.yaml", "budget": "0"}`)},
		{"to answer one of 200 questions", flat, answerOldest},
	}
}

func beginTurn(ctx context.Context, s *site) (time.Duration, error) {
	_, took, err := s.call(ctx, "/sessions/long/turns", `{"config": "agent.yaml", "text": "And now?", "background": true}`, `"running"`)
	return took, errors.Join(err, s.await(ctx, "/runs/long", "idle"))
}

func answerOldest(ctx context.Context, s *site) (time.Duration, error) {
	reply, _, err := s.call(ctx, "/questions?limit=1", "", `"id"`)
	var inbox struct{ Questions []struct{ Run, ID string } }
	if err = errors.Join(err, json.Unmarshal([]byte(reply), &inbox)); err != nil {
		return 0, err
	}
	q := inbox.Questions[0]
	_, took, err := s.call(ctx, "/runs/"+q.Run+"/questions/"+q.ID+"/decision", `{"action": "answer", "input": true}`, `"answered"`)
	return took, err
}
