// Package providers tests every HTTP kind over real connections.
package providers

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/modeltest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit") }

// at returns a model of a kind on a server of the test's own.
func at(kind, base string) llm.Endpoint {
	ep := wiretest.Endpoint(kind)
	ep.BaseURL = base
	return ep
}

func service(t *testing.T, ep llm.Endpoint) kit.Service {
	t.Helper()
	s, err := kit.NewService(ep)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func hello() llm.Request { return llm.Request{Messages: []*llm.Message{llm.UserText("hi")}} }

// failure says hello, and returns how that failed.
func failure(t *testing.T, ep llm.Endpoint, want llm.ErrorKind) llm.Error {
	t.Helper()
	_, err := llm.Drain(service(t, ep).Stream(t.Context(), hello()))
	e, ok := errors.AsType[*llm.Error](err)
	if !ok || e.Kind != want {
		t.Fatalf("error = %v, want %s", err, want)
	}
	return *e
}

func eachDialect(t *testing.T, test func(*testing.T, wiretest.Dialect)) {
	t.Helper()
	for _, d := range wiretest.All() {
		t.Run(d.Kind, func(t *testing.T) { test(t, d) })
	}
}

func TestConformance(t *testing.T) {
	for _, p := range llm.Providers {
		t.Run(p.Kind, func(t *testing.T) {
			modeltest.Run(t, func(t *testing.T, script func(modeltest.Seen) modeltest.Turn) llm.Model {
				server := modelserver.Start(t, func(r modelserver.Request) modelserver.Reply { return replyOf(script(seenOf(r))) })
				return service(t, at(p.Kind, server.URL+"/v1"))
			})
		})
	}
}

func seenOf(r modelserver.Request) modeltest.Seen {
	seen := modeltest.Seen{System: r.System, Prompt: r.Prompt, Tools: r.Tools, MaxTokens: r.MaxTokens}
	for _, result := range r.Results {
		seen.Results = append(seen.Results, result.Text)
	}
	return seen
}

var statuses = map[llm.ErrorKind]int{
	llm.Auth: http.StatusUnauthorized, llm.RateLimited: http.StatusTooManyRequests,
	llm.BadRequest: http.StatusBadRequest, llm.Server: http.StatusInternalServerError,
}

func replyOf(turn modeltest.Turn) modelserver.Reply {
	reply := modelserver.Reply{
		Text: turn.Text, Reasoning: turn.Reasoning, Finish: string(turn.Finish),
		Status: statuses[turn.Fail], Break: turn.Break, NoUsage: turn.Usage == nil,
	}
	if u := turn.Usage; u != nil {
		reply.Usage = &modelserver.Usage{Input: int(u.Input), CacheRead: int(u.CacheRead), Output: int(u.Output)}
	}
	for _, c := range turn.Calls {
		reply.Calls = append(reply.Calls, modelserver.Call{ID: "call_0_" + c.Name, Name: c.Name, Arguments: string(c.Arguments)})
	}
	if turn.Stall {
		reply.Gap = time.Hour
	}
	return reply
}
