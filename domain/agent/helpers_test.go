package agent_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
)

type none struct{}

func tool(name string, run func(context.Context) (string, error)) agent.Tool {
	return agent.NewTool(name, "", func(ctx context.Context, _ none) (string, error) { return run(ctx) })
}

func says(name, result string) agent.Tool {
	return tool(name, func(context.Context) (string, error) { return result, nil })
}

func counted(name string, runs *atomic.Int32) agent.Tool {
	return tool(name, func(context.Context) (string, error) { return fmt.Sprint("run ", runs.Add(1)), nil })
}

func tools(all ...agent.Tool) []agent.Tool { return all }

func calls(names ...string) llmtest.Step {
	var all []llm.ToolCall
	for _, name := range names {
		all = append(all, llmtest.Use(name, "{}"))
	}
	return llmtest.Calls(all...)
}

// start returns a session on a scripted model. When the test ends, each request
// that the model got must have been a valid conversation.
func start(t *testing.T, cfg agent.Config, steps ...llmtest.Step) (*agent.Session, *llmtest.Model) {
	t.Helper()
	model := llmtest.New(steps...)
	cfg.Model = model
	a, err := agent.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for i, req := range model.Requests() {
			if err := agent.CheckHistory(req.Messages); err != nil {
				t.Errorf("request %d: %v", i+1, err)
			}
		}
	})
	return a.Session(""), model
}

// query runs a turn, or with "" resumes one, which must end in the given stop.
func query(t *testing.T, s *agent.Session, prompt string, want agent.Stop) (*agent.Result, error) {
	t.Helper()
	run := s.Resume
	if prompt != "" {
		run = func(ctx context.Context) (*agent.Result, error) { return s.Query(ctx, prompt) }
	}
	res, err := run(t.Context())
	if res.Stop != want || (err == nil) != (want == agent.Answered) {
		t.Fatalf("%q stopped as %s with error %v, want %s", prompt, res.Stop, err, want)
	}
	return res, err
}

func answer(t *testing.T, s *agent.Session, prompt string) *agent.Result {
	t.Helper()
	res, _ := query(t, s, prompt, agent.Answered)
	return res
}

func stops(t *testing.T, s *agent.Session, prompt string, want agent.Stop) *agent.Result {
	t.Helper()
	res, _ := query(t, s, prompt, want)
	return res
}

func lastRequest(model *llmtest.Model) llm.Request {
	requests := model.Requests()
	return requests[len(requests)-1]
}

// results returns the tool results in messages. A failed one starts with "!".
func results(messages []*llm.Message) (all []string) {
	for _, m := range messages {
		for _, p := range m.Parts {
			if p.Result != nil && p.Result.IsError {
				all = append(all, "!"+p.Result.Content)
			} else if p.Result != nil {
				all = append(all, p.Result.Content)
			}
		}
	}
	return all
}

// wantResults checks that the last request's results start with these texts.
func wantResults(t *testing.T, model *llmtest.Model, want ...string) {
	t.Helper()
	got := results(lastRequest(model).Messages)
	if len(got) != len(want) {
		t.Fatalf("the model got the results %.200q, want %q", got, want)
	}
	for i := range want {
		if !strings.HasPrefix(got[i], want[i]) {
			t.Errorf("result %d is %.200q, want %q", i+1, got[i], want[i])
		}
	}
}

// outline shows each message as its first word, or else its role.
func outline(messages []*llm.Message) string {
	var words []string
	for _, m := range messages {
		words = append(words, append(strings.Fields(m.Text()), string(m.Role))[0])
	}
	return strings.Join(words, " ")
}

func transcript(t *testing.T, s *agent.Session) []*llm.Message {
	t.Helper()
	messages, err := s.Transcript(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return messages
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text any, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(fmt.Sprint(text), want) {
			t.Errorf("%.600q lacks %q", fmt.Sprint(text), want)
		}
	}
}
