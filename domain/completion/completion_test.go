package completion_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/completion"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/receipt"
)

// oneRow is a project with one model, "m", and no files.
type oneRow struct {
	receipt.Tree
	row completion.Row
}

func (o oneRow) Project(string) (*completion.Project, error) {
	o.row.ID = "m"
	return &completion.Project{Rows: []completion.Row{o.row}}, nil
}

func (oneRow) Personal(*completion.Project) (map[string]completion.Selection, error) { return nil, nil }

func caller(model llm.Model) completion.Caller {
	return completion.Caller{
		Router:  route.New(route.Config{Open: func(context.Context, route.Entry) (route.Backend, error) { return route.Backend{Model: model}, nil }}),
		Consent: func(route.ConsentChoice) (route.Consent, error) { return nil, nil },
	}
}

func complete(t *testing.T, c completion.Caller, row completion.Row, members string) (*completion.Result, error) {
	t.Helper()
	req, err := completion.ParseRequest([]byte(`{"protocol": 2, "model": "m", "prompt": "Hi"` + members + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return c.Complete(t.Context(), oneRow{row: row}, req)
}

func rowAt(base, model string) completion.Row {
	e, _ := route.NewEntry("e", route.KindCompatible, model)
	e.SetBaseURL(base)
	return completion.Row{Entry: e, Model: model}
}

const (
	openRouter = "https://openrouter.ai/api/v1"
	elsewhere  = "https://models.example/v1"
)

func TestOutputCapOrder(t *testing.T) {
	capOf := func(n string) map[string]json.RawMessage { return map[string]json.RawMessage{"max_tokens": []byte(n)} }
	for base, last := range map[string]int{openRouter: 0, "https://EU.OpenRouter.ai/v1": 0, elsewhere: 4096, "https://notopenrouter.ai": 4096} {
		row, members := rowAt(base, "a/b"), `, "max_tokens": 1`
		row.MaxOutput, row.Defaults, row.Entry.MaxOutput, row.Entry.Extras = 2, &completion.RowDefaults{Extras: capOf("3")}, 4, capOf("5")
		for _, step := range []struct {
			want   int
			remove func()
		}{
			{1, func() { members = "" }}, {2, func() { row.MaxOutput = 0 }}, {3, func() { row.Defaults = nil }},
			{4, func() { row.Entry.MaxOutput = 0 }}, {5, func() { row.Entry.Extras = nil }}, {last, func() {}},
		} {
			model := llmtest.New(llmtest.Text("Hello"))
			if _, err := complete(t, caller(model), row, members); err != nil {
				t.Fatal(err)
			}
			if sent := model.Requests()[0]; sent.MaxTokens != step.want || len(sent.Extras) > 0 {
				t.Errorf("%s was sent the cap %d and the extras %s, want %d alone", base, sent.MaxTokens, sent.Extras, step.want)
			}
			step.remove()
		}
	}
}

func TestAnEffortThatWouldNotBeSentIsRefused(t *testing.T) {
	model, row := llmtest.New(llmtest.Text("Hello")), rowAt(openRouter, "z-ai/glm-5.3")
	_, err := complete(t, caller(model), row, `, "effort": "max"`)
	if r, ok := errors.AsType[*completion.Refusal](err); !ok || r.Kind != completion.KindEffort || len(model.Requests()) > 0 {
		t.Fatalf("with no effort style: %v, after %d requests", err, len(model.Requests()))
	}
	row.Entry.Effort = llm.EffortTopLevel
	if _, err := complete(t, caller(model), row, `, "effort": "max"`); err != nil || model.Requests()[0].Effort != "max" {
		t.Errorf("with a style: %v", err)
	}
}

func TestAPriceHoldsOnlyForItsOwnModel(t *testing.T) {
	row := rowAt(elsewhere, "a/b")
	row.Entry.Price = &budget.Price{Input: money.Dollar, Output: 2 * money.Dollar}
	c := caller(llmtest.New(llmtest.Text("Hello").Usage(llm.Usage{Input: 1e6, Output: 1e6}).Forever()))
	res, err := complete(t, c, row, "")
	if err != nil || res.Cost.USD != nil || res.Cost.Estimate == nil || *res.Cost.Estimate != 3*money.Dollar {
		t.Fatalf("got %+v, %v, want an estimate of $3", res, err)
	}
	row.Model = "a/dearer"
	if res, err = complete(t, c, row, ""); err != nil || res.Cost.Estimate != nil || res.Cost.Class != "metered" {
		t.Errorf("got %+v, %v, want a metered call of unknown cost", res, err)
	}
}

func TestASpentQuotaHaltsWithoutACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := llmtest.New(llmtest.Fail(&llm.Error{Kind: llm.Quota, RetryAfter: time.Hour}))
		c := caller(model)
		for _, left := range []float64{3600, 3000} {
			res, err := complete(t, c, rowAt(elsewhere, "a/b"), "")
			if err != nil || res.Halt == nil || res.Error.Code != "quota" || *res.Halt.RetryAfter != left || len(model.Requests()) != 1 {
				t.Fatalf("got %+v, %v, after %d requests", res, err, len(model.Requests()))
			}
			time.Sleep(10 * time.Minute)
		}
	})
}

func TestAcceptedPathsStayUnderTheirDirectory(t *testing.T) {
	pieces, random := []string{"a", "b", ".", "..", "/", "/", `\`, "C:", "\x00", " "}, rand.New(rand.NewPCG(3, 4))
	accepted := 0
	for range 3000 {
		var name strings.Builder
		for range random.IntN(6) {
			name.WriteString(pieces[random.IntN(len(pieces))])
		}
		quoted, _ := json.Marshal(name.String())
		req, err := completion.ParseRequest([]byte(`{"protocol": 2, "model": "m", "prompt": "Hi", "images": [` + string(quoted) + `]}`))
		if err != nil {
			continue
		}
		accepted++
		if got := req.Images[0]; path.Join("/top", got) != "/top/"+got || strings.ContainsAny(got, "\\\x00") || strings.HasPrefix(got, "C:") {
			t.Errorf("%q was accepted as %q", name.String(), got)
		}
	}
	if accepted < 100 {
		t.Errorf("only %d paths were accepted", accepted)
	}
}

func TestEffortMenus(t *testing.T) {
	for id, want := range map[string]string{
		"sol": "low medium high xhigh max ultra", "luna": "low medium high xhigh max", "claude/claude-opus-4-6": "low medium high max", "sonnet": "",
		"openrouter/deepseek/deepseek-v4.1-flash": "none low high max", "openrouter/xiaomi/mimo-v2.6-pro": "", "openai/any": "low medium high", "or-qwen": "",
	} {
		e, err := route.NewRegistry().Lookup(id)
		if got, _ := completion.EffortMenu(e); err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s has the menu %v (%v), want %q", id, got, err, want)
		}
	}
}
