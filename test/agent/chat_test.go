package agent

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// chatProject has a priced model "m", and a config that picks it.
func chatProject(t *testing.T, config string, script modelserver.Script) (*clitest.Project, *modelserver.Server) {
	t.Helper()
	p, server := clitest.New(t), modelserver.Start(t, script)
	p.Registry(clitest.Priced("m", server.URL, "1", "2"))
	p.Write("llm_config.yaml", "model: m\n"+config)
	return p, server
}

// adder puts a prompt such as "add milk" on the list, and then repeats the last result.
func adder(req modelserver.Request) modelserver.Reply {
	item, adds := strings.CutPrefix(req.Prompt, "add ")
	switch body := string(req.Body); {
	case req.Prompt == "hang":
		return modelserver.Reply{Hang: true}
	case !adds:
		return modelserver.Reply{Text: "You said: " + req.Prompt}
	case strings.LastIndex(body, req.Prompt) > strings.LastIndex(body, "todo_add\",\"arguments"):
		return modelserver.CallTool("todo_add", map[string]string{"text": item})
	}
	return modelserver.Reply{Text: req.Results[len(req.Results)-1].Text}
}

func TestChatAnswersOnce(t *testing.T) {
	t.Parallel()
	for kind, dialect := range map[string]modelserver.Dialect{"completions": modelserver.Chat, "responses": modelserver.Responses} {
		p, server := chatProject(t, "plugins: [todo]\nsystem_prompt: Be terse.\nlog_events: true\napi: {kind: "+kind+"}", adder)
		res := p.Run("chat", "add", "milk").Exits(0, `→ todo_add {"text":"milk"}`, "← todo_add", " tokens · $0.00", "msg=runtime.turn.end")
		equal(t, "stdout", res.Stdout, `{"id":1,"text":"milk","done":false}`+"\n")
		equal(t, "dialect", server.Requests()[1].Dialect, dialect)
		contains(t, server.Requests()[0].System, "Be terse.\n\n## Todo")
		_, err := os.Stat(p.Path(".llm-kit"))
		equal(t, "nothing is stored", os.IsNotExist(err), true)
	}
}

func TestChatFailsWithoutAWholeAnswer(t *testing.T) {
	t.Parallel()
	for want, reply := range map[string]modelserver.Reply{
		"cut off":             {Text: "The ans", Finish: modelserver.Length},
		"declined":            {Finish: modelserver.Refusal},
		"HTTP 400":            {Status: 400, Text: "no"},
		"broke off":           {Text: "Hello there", Break: true},
		"max_tool_call_depth": modelserver.CallTool("todo_list", struct{}{}),
	} {
		p, _ := chatProject(t, "plugins: [todo]", modelserver.Sequence(reply))
		p.Run("chat", "go").Exits(1, want)
	}
	p, server := chatProject(t, "plugins: [todo]\ntools:\n  deny: [todo_cler]", adder)
	p.Run("chat", "go").Exits(3, "llm_config.yaml:4:", `did you mean "todo_clear"?`)
	p.Run("chat", "--config", "absent.yaml", "go").Exits(3, "absent.yaml")
	p.Write("llm_config.yaml", "")
	p.Run("chat", "go").Exits(3, "no model is named")
	p.Run("chat", "-m", "sonnet", "go").Exits(3, "is a coding CLI")
	p.Run("chat", "-m", "nonesuch", "go").Exits(2, "unknown model")
	p.Run("chat", "-m", "m", "--session", "a/b", "go").Exits(2, "letters, digits")
	p.Run("chat", "-m", "m").Exits(2, "there is no prompt")
	equal(t, "requests", server.Count(), 0)
}

func TestChatContinuesASession(t *testing.T) {
	t.Parallel()
	p, server := chatProject(t, "plugins: [todo]", adder)
	contains(t, p.Pipe("\ufeffadd milk\r\n\r\nadd eggs\r\n", "chat", "--session", "shop").Exits(0).Stdout, `"id":2,"text":"eggs"`)
	contains(t, p.Run("chat", "--session", "shop", "add tea").Exits(0).Stdout, `"id":3,"text":"tea"`)
	equal(t, "results sent", len(server.Requests()[5].Results), 3)
	contains(t, p.Run("chat", "--session", "other", "add tea").Exits(0).Stdout, `"id":1`)

	p.Run("chat", "--session", "shop", "--budget", "0", "hello").Exits(4, "--session shop --resume --budget")
	p.Run("chat", "--session", "shop", "--resume").Exits(4, "the budget is used up")
	equal(t, "answer", p.Run("chat", "--session", "shop", "--resume", "--budget", "1").Exits(0).Stdout, "You said: hello\n")
	p.Run("chat", "--session", "absent", "--resume").Exits(2, "no turn to resume")
}

func TestChatLeavesAnApprovalWaiting(t *testing.T) {
	t.Parallel()
	p, _ := chatProject(t, "plugins: [todo]\ntools: {approve: [todo_add]}", adder)
	waiting := p.Run("chat", "add milk").Exits(4, `Approval needed: todo_add {"text":"milk"}`)
	args := strings.Fields(regexp.MustCompile(`chat --session \S+ --approve \S+`).FindString(waiting.Stderr))
	p.Run("chat", "--session", args[2], "hello").Exits(4, "this prompt was not sent")
	p.Run("chat", "--session", args[2], "--approve", "nonesuch").Exits(2, "no such interrupt")
	contains(t, p.Run(args...).Exits(0).Stdout, `"id":1,"text":"milk"`)
	p.Run("chat", "--session", args[2], "--reject", args[4]).Exits(2, "already resolved")
}

func TestChatKeepsAnApprovalUnderAConfigThatWouldNotAsk(t *testing.T) {
	t.Parallel()
	p, _ := chatProject(t, "plugins: [todo]\ntools: {approve: [todo_add]}", adder)
	id := regexp.MustCompile(`--approve (\S+)`).FindStringSubmatch(p.Run("chat", "--session", "s", "add milk").Exits(4).Stderr)[1]
	p.Write("llm_config.yaml", "model: m\nplugins: [todo]")
	p.Run("chat", "--session", "s", "--resume").Exits(4, "--approve "+id)
	contains(t, p.Run("chat", "--session", "s", "--reject", id).Exits(0).Stdout, "A person declined this call")
	contains(t, p.Run("chat", "--session", "s", "add tea").Exits(0).Stdout, `"id":1,"text":"tea"`)
}

func TestOnlyTheFlagRaisesASessionsCap(t *testing.T) {
	t.Parallel()
	p, server := chatProject(t, "budget: none", adder)
	p.Run("chat", "--session", "s", "--budget", "0", "hello").Exits(4)
	p.Run("chat", "--session", "s", "--resume").Exits(4, "the budget is used up")
	p.Run("chat", "--session", "s", "--resume", "--budget", "1").Exits(0)
	p.Write("llm_config.yaml", "model: m\nbudget: 0")
	p.Run("chat", "--session", "s", "again").Exits(4, "the budget is used up")
	equal(t, "requests", server.Count(), 1)
}

func TestTheCommandThatGoesOnKeepsEveryLimit(t *testing.T) {
	t.Parallel()
	p, _ := chatProject(t, "", adder)
	p.Env = append(p.Env, "LLM_CONFIG_PATH=llm_config.yaml")
	p.Pipe("hello\n", "chat", "--session", "s", "--allow", "local,metered", "--budget", "0.25").
		Exits(0, "llm-kit chat --allow local --allow metered --config ", "llm_config.yaml", " --session s --budget 0.25\n")
	p.Run("consent", "set", "--metered", "on").Exits(0)
	p.Pipe("hello\n", "chat", "--session", "s", "--consent", "--budget", "none").Exits(0, "llm-kit chat --consent ", " --budget none\n")
}
