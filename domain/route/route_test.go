package route_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// rig is a router over scripted models a, b and so on, and a call to them in that order.
type rig struct {
	*route.Router
	t      *testing.T
	call   route.Call
	models []*llmtest.Model
}

// onClock runs test on a clock that jumps whenever all is waiting. A token costs a nano-dollar.
func onClock(t *testing.T, test func(*testing.T, *rig), models ...*llmtest.Model) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, models: models}
		r.Router = route.New(route.Config{Open: func(_ context.Context, e route.Entry) (route.Backend, error) {
			return route.Backend{Model: models[e.ID[0]-'a']}, nil
		}})
		r.call.Request.Messages = []*llm.Message{llm.UserText("hi")}
		for i := range models {
			e, _ := route.NewEntry(string(rune('a'+i)), route.KindCompatible, "m")
			e.Price = &budget.Price{Input: 1e6, Output: 1e6}
			r.call.Models = append(r.call.Models, e)
		}
		test(t, r)
	})
}

func (r *rig) do() (*route.Result, error) { return r.Do(r.t.Context(), r.call) }

// called fails the test unless the models got these numbers of requests.
func (r *rig) called(want ...int) {
	r.t.Helper()
	var got []int
	for _, m := range r.models {
		got = append(got, len(m.Requests()))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the models got %v requests, want %v", got, want)
	}
}

func answering() *llmtest.Model { return llmtest.New(llmtest.Text("ok").Forever()) }

func failing(e llm.Error) *llmtest.Model { return llmtest.New(llmtest.Fail(&e).Forever()) }

func kindOf(err error) llm.ErrorKind {
	if e, ok := errors.AsType[*llm.Error](err); ok {
		return e.Kind
	}
	return ""
}

func TestBadAnswersAreLeftToTheCaller(t *testing.T) {
	for want, step := range map[llm.ErrorKind]llmtest.Step{
		llm.CutOff:  llmtest.Reply(&llm.Response{Message: llm.AssistantText(""), Finish: llm.FinishLength}),
		llm.Refused: llmtest.Reply(&llm.Response{Message: llm.AssistantText("no"), Finish: llm.FinishRefusal}),
		llm.Empty:   llmtest.Text(" \n"),
		llm.Invalid: llmtest.Call("unoffered", "{}"),
	} {
		onClock(t, func(t *testing.T, r *rig) {
			if _, err := r.do(); kindOf(err) != want {
				t.Errorf("got %v, want %s", err, want)
			}
			r.called(1, 0)
		}, llmtest.New(step), answering())
	}
}

func TestEveryExitSettles(t *testing.T) {
	const worst = -1 // Stands for the reservation.
	for name, c := range map[string]struct {
		step         llmtest.Step
		spent, total money.USD
	}{
		"answer":        {llmtest.Text("ok").Usage(llm.Usage{Input: 3, Output: 4}), 7, 7},
		"partial usage": {llmtest.Text("ok").Usage(llm.Usage{Input: 3, Partial: true}), 3, worst},
		"zero usage":    {llmtest.Text("ok").Usage(llm.Usage{}), 0, worst},
		"turned away":   {llmtest.Fail(&llm.Error{Kind: llm.BadRequest, Unbilled: true}), 0, 0},
		"broken off":    {llmtest.Fail(&llm.Error{Kind: llm.Truncated}), 0, worst},
		"timed out":     {llmtest.Hang(), 0, worst},
	} {
		onClock(t, func(t *testing.T, r *rig) {
			r.call.Budget, r.call.Retry.Tries, r.call.Timeout = budget.NewAccount(money.Dollar, budget.Cost{}), 1, 1e9
			res, _ := r.do()
			if c.total == worst {
				c.total = res.Reserved
			}
			if got := r.call.Budget.Cost(); got.Spent != c.spent || got.Total() != c.total || res.Reserved < route.DefaultMaxOutput {
				t.Errorf("%s: %+v after reserving %d", name, got, res.Reserved)
			}
			if err := r.call.Budget.Reserve(t.Context(), money.Dollar-c.total); err != nil {
				t.Errorf("%s: the rest of the cap is not free: %v", name, err)
			}
			if sent := r.models[0].Requests()[0].MaxTokens; sent != route.DefaultMaxOutput {
				t.Errorf("%s: the output cap sent was %d", name, sent)
			}
		}, llmtest.New(c.step))
	}
}

func TestUnboundedCallsAreRefusedUnderACap(t *testing.T) {
	for name, spoil := range map[string]func(*route.Entry){
		"no price":    func(e *route.Entry) { e.Price = nil },
		"no window":   func(e *route.Entry) { e.UncappedReasoning = true },
		"hosted tool": func(e *route.Entry) { e.Model = "m:online" },
	} {
		onClock(t, func(t *testing.T, r *rig) {
			spoil(&r.call.Models[1])
			r.call.Budget = budget.NewAccount(money.Dollar, budget.Cost{})
			if _, err := r.do(); !errors.Is(err, route.ErrUnbounded) {
				t.Errorf("%s: %v", name, err)
			}
			r.called(0, 0)
		}, answering(), answering())
	}
}

func TestUncappedReasoningReservesTheWindow(t *testing.T) {
	onClock(t, func(t *testing.T, r *rig) {
		r.call.Models[0].UncappedReasoning, r.call.Models[0].ContextWindow = true, 100_000
		r.call.Budget, r.call.Request.MaxTokens = budget.NewAccount(money.Dollar, budget.Cost{}), 10
		if res, err := r.do(); err != nil || res.Cost.Spent > res.Reserved || r.models[0].Requests()[0].MaxTokens != 10 {
			t.Errorf("spent %d of %d: %v", res.Cost.Spent, res.Reserved, err)
		}
	}, llmtest.New(llmtest.Text("ok").Usage(llm.Usage{Input: 5, Output: 90_000, Reasoning: 89_999})))
}

func TestConsentSkipsWithoutCalling(t *testing.T) {
	onClock(t, func(t *testing.T, r *rig) {
		r.call.Models[1].Billing = route.Billing{Unmetered: true, SelfOwned: true}
		r.call.Consent = route.Consent{route.Local: true}
		if res, err := r.do(); err != nil || len(res.Skipped) != 1 || res.Skipped[0].Disposition != route.SwitchedOff {
			t.Errorf("%+v, %v", res.Skipped, err)
		}
		r.called(0, 1)
	}, answering(), answering())
}

func TestLocalClassAndDefaultKeyFollowTheAddress(t *testing.T) {
	for _, c := range []struct {
		kind, model, base string
		class             route.Class
		key               string
	}{
		{"ollama", "m", "", route.Local, "OLLAMA_API_KEY"},
		{"ollama", "m:cloud", "", route.Metered, "OLLAMA_API_KEY"},
		{"vllm", "m", "http://[::1]:9/v1", route.Local, ""},
		{"vllm", "m", "http://gpu.example/v1", route.Metered, ""},
		{"openai", "m", "https://api.openai.com/v1/", route.Metered, "OPENAI_API_KEY"},
		{"openai", "m", "http://api.openai.com/v1", route.Metered, ""},
		{"openai", "m", "http://127.0.0.1:9/v1", route.Metered, ""},
	} {
		e, _ := route.NewEntry("id", c.kind, c.model)
		if c.base != "" {
			e.SetBaseURL(c.base)
		}
		if got := e.Class(); got.Class != c.class || got.Reason == "" || e.KeyEnv != c.key {
			t.Errorf("%+v: %+v with key %q", c, got, e.KeyEnv)
		}
	}
}
