package agent

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestChatHasACapThatAFoundFileCannotRaise(t *testing.T) {
	t.Parallel()
	p, server := clitest.New(t), modelserver.Start(t, modelserver.Say("ok"))
	p.Registry(clitest.Priced("dear", server.URL, "1", "2000")) // The worst case of one call is over $8.
	p.Run("chat", "-m", "dear", "hello").Exits(4, "$5.00")
	p.Run("chat", "-m", "dear", "--session", "s", "hello").Exits(4, "$5.00", "--resume --budget")
	p.Write("llm_config.yaml", "model: dear\nbudget: none")
	p.Run("chat", "hello").Exits(4, "only found cannot raise it")
	equal(t, "requests", server.Count(), 0)

	p.Run("chat", "--config", "llm_config.yaml", "--session", "free", "hello").Exits(0)
	p.Run("chat", "--session", "free", "again").Exits(0)
	p.Run("chat", "--budget", "10", "hello").Exits(0)
}

func TestAFoundFileCannotPickAMeteredModel(t *testing.T) {
	t.Parallel()
	p, server := chatProject(t, "", modelserver.Say("ok"))
	p.Write("llm_config.yaml", "model: [openai/gpt-5-mini, m]") // With no key set, the first is skipped.
	p.Run("chat", "hello").Exits(2, "send your conversation to openai/gpt-5-mini, at your cost", "--config llm_config.yaml")
	equal(t, "requests", server.Count(), 0)

	p.Run("chat", "-m", "m", "hello").Exits(0)
	p.Run("chat", "--config", "llm_config.yaml", "hello").Exits(0)
	p.Run("chat", "--allow", "metered", "hello").Exits(0)
	p.Run("consent", "set", "--metered", "on").Exits(0)
	p.Run("chat", "hello").Exits(0)
}

func TestOurKeysAreNeitherShownNorStored(t *testing.T) {
	t.Parallel()
	const inVariable, inFile = "made-up-0123456789-abcdef", "made-up-9876543210-fedcba"
	both := inVariable + " and " + inFile
	call := modelserver.CallTool("todo_add", map[string]string{"text": both})
	call.Reasoning = "I saw " + both
	echo := modelserver.Reply{Text: "They are " + both + ", all made", Pieces: 15}
	p, server := chatProject(t, "plugins: [todo]", modelserver.Sequence(call, echo))
	p.Env = append(p.Env, "GEMINI_API_KEY="+inVariable)
	p.Write(".llm-kit/.env", "XAI_API_KEY="+inFile+"\n") // No call uses either.

	const want = "They are [REDACTED] and [REDACTED], all made\n"
	equal(t, "chat's answer", p.Run("chat", "--session", "s", "Note "+both).Exits(0).Stdout, want)
	equal(t, "ask's answer", p.Run("ask", "-m", "m", "Which?").Exits(0).Stdout, want)

	reader := must(agent.New(agent.Config{Model: llmtest.New(), Store: open(t, p.Path(".llm-kit/state"))}))(t)
	stored := string(must(json.Marshal(must(reader.Session("s").Transcript(t.Context()))(t)))(t))
	contains(t, stored, "Note [REDACTED] and [REDACTED]", `"arguments":{"text":"[REDACTED] and [REDACTED]"}`)
	for _, record := range []string{stored, string(server.Requests()[1].Body)} {
		equal(t, "keys in "+record, strings.Count(record, "made-up-"), 0)
	}
}
