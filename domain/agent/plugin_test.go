package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/agent/builtin"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

type shop struct {
	agent.Plugin
	closed *[]string
}

func (s shop) Prompt(user any) string { return fmt.Sprint("## ", s.Name(), " for ", user) }

func (s shop) Close() error {
	*s.closed = append(*s.closed, s.Name())
	return errors.New("stuck")
}

func TestConfigFaults(t *testing.T) {
	one := agent.NewPlugin("one", "One.", says("search", ""))
	counter := agent.NewStateTool("a", "", func(context.Context, *int, none) (int, error) { return 0, nil })
	namer := agent.NewStateTool("b", "", func(context.Context, *string, none) (int, error) { return 0, nil })
	for want, cfg := range map[string]agent.Config{
		`deny list names "serch", and there is no such tool: did you mean "search"?`: {Plugins: []agent.Plugin{one}, Deny: []string{"serch"}},
		"allow list names":                           {Allow: []string{"x"}},
		"approve list names":                         {Approve: []string{"x"}},
		"declared by both plugin one and plugin two": {Plugins: []agent.Plugin{one, agent.NewPlugin("two", "Two.", says("search", ""))}},
		"two plugins are named one":                  {Plugins: []agent.Plugin{one, one}},
		"needs a name and a summary":                 {Plugins: []agent.Plugin{agent.NewPlugin("x", "")}},
		"a name is 1 to 64":                          {Tools: tools(says("fs.read", ""))},
		"make it with NewTool":                       {Tools: tools(agent.Tool{Name: "x"})},
		"must be an object":                          {Tools: tools(agent.NewTool("x", "", func(context.Context, string) (int, error) { return 0, nil }))},
		"invalid schema":                             {Tools: tools(agent.NewRawTool("x", "", []byte("{"), nil))},
		"share one state":                            {Tools: tools(counter, namer)},
		"needs the model's Price":                    {Budget: money.Dollar},
		"negative":                                   {ToolTimeout: -1},
	} {
		cfg.Model = llmtest.New()
		_, err := agent.New(cfg)
		contains(t, err, want)
	}
	_, err := agent.New(agent.Config{})
	contains(t, err, "no model")
}

func TestListsDecideWhatIsOfferedAndWhatRuns(t *testing.T) {
	all := tools(says("a", "A"), says("b", "B"), says("c", "C"))
	s, model := start(t, agent.Config{Tools: all, Allow: []string{"a", "b"}, Deny: []string{"b"}}, calls("a", "b", "c"), llmtest.Text("ok"))
	answer(t, s, "go")
	equal(t, "tools offered", len(lastRequest(model).Tools), 1)
	wantResults(t, model, "A", "!There is no tool", "!There is no tool")

	s, model = start(t, agent.Config{Tools: all, Allow: []string{}}, llmtest.Text("ok"))
	answer(t, s, "go")
	equal(t, "tools offered with an empty allow list", len(lastRequest(model).Tools), 0)
}

func TestSystemPromptIsBuiltForEachTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plugin := func(name string) agent.Plugin {
			return shop{Plugin: agent.NewPlugin(name, "About "+name+".", says(name, ""))}
		}
		s, model := start(t, agent.Config{
			System: "It is ${date}.", Plugins: []agent.Plugin{plugin("orders"), plugin("refunds"), builtin.Time()}, Deny: []string{"refunds"},
		}, llmtest.Text("ok").Forever())
		answer(t, s, "one")
		time.Sleep(48 * time.Hour)
		s.User = "ann"
		answer(t, s, "two")
		equal(t, "system prompt", lastRequest(model).System, "It is "+time.Now().Format(time.DateOnly)+".\n\n"+
			"## Capabilities\n- orders: About orders.\n- time: The current date and time in any time zone.\n\n## orders for ann")
	})
}

func TestCloseReachesEveryPlugin(t *testing.T) {
	var closed []string
	a, err := agent.New(agent.Config{Model: llmtest.New(), Plugins: []agent.Plugin{
		shop{agent.NewPlugin("a", "A."), &closed}, builtin.Todo(), shop{agent.NewPlugin("b", "B."), &closed},
	}})
	if err != nil {
		t.Fatal(err)
	}
	contains(t, a.Close(), "plugin a: stuck", "plugin b: stuck")
	equal(t, "order", strings.Join(closed, " "), "b a")
}

func TestTodoBelongsToItsSession(t *testing.T) {
	use := llmtest.Use
	model := llmtest.New(
		llmtest.Calls(use("todo_add", `{"text":"a"}`), use("todo_clear", ""), use("todo_add", `{"text":"b"}`),
			use("todo_complete", `{"id":1}`), use("todo_complete", `{"id":2}`), use("todo_list", "")), llmtest.Text("ok"),
		calls("todo_list"), llmtest.Text("ok"))
	a, _ := agent.New(agent.Config{Model: model, Plugins: builtin.All()})
	answer(t, a.Session(""), "go")
	wantResults(t, model, `{"id":1,"text":"a","done":false}`, `{"cleared":1}`, `{"id":2,"text":"b","done":false}`,
		"!Tool todo_complete failed: no item has the id 1", `{"id":2,"text":"b","done":true}`, `[{"id":2,"text":"b","done":true}]`)
	answer(t, a.Session(""), "go")
	wantResults(t, model, "[]")
}

func TestTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const now = "get_current_time"
		s, model := start(t, agent.Config{Plugins: builtin.All()}, llmtest.Calls(
			llmtest.Use(now, ""), llmtest.Use(now, `{"timezone":"Asia/Tokyo"}`), llmtest.Use(now, `{"timezone":"../../etc/hosts"}`),
		), llmtest.Text("ok"))
		answer(t, s, "go")
		wantResults(t, model, "2000-01-01T00:00:00+00:00", "2000-01-01T09:00:00+09:00", `!Tool get_current_time failed: "../../etc/hosts" is not a time zone`)
	})
}
