package agent

import (
	"testing"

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
