package frontdoor_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestACodingCLIOnItsMakersKeyIsHeldToTheCap(t *testing.T) {
	const key = "dummy-key-for-the-maker"
	for _, c := range []struct {
		kind, model, variable, host string
		// each is a thousand tokens in and out, at the list price.
		each money.USD
	}{
		{"claude", "claude-haiku-4-5", "ANTHROPIC_API_KEY", "api.anthropic.com", 6_000_000},
		{"codex", "gpt-5-mini", "CODEX_API_KEY", "api.openai.com", 2_250_000},
	} {
		t.Run(c.kind, func(t *testing.T) {
			t.Parallel()
			vendor, env := clitest.PlayVendor(t, func(r modelserver.Request) modelserver.Reply {
				reply := once("env >env.txt")(r)
				reply.Usage = &modelserver.Usage{Input: 1000, Output: 1000}
				return reply
			})
			p := clitest.New(t, slices.Concat(cliEnv(t, c.kind), env, []string{c.variable + "=" + key})...)
			p.Write("jobs.yaml", "jobs: [{id: j, prompt: Do the task., models: ["+c.kind+"/"+c.model+"], directory: ., contract: test -s env.txt, "+unconfined+"}]")
			if p.Run("jobs", "run", "jobs.yaml", "--run-id", "r", "--budget", "0.001").Exits(4, "the budget is used up"); vendor.Count() != 0 {
				t.Fatalf("the maker got %d calls past the cap", vendor.Count())
			}
			p.Run("jobs", "resume", "r", "--budget", "1").Exits(0)

			has(t, p.Read("env.txt"), "!"+key)
			if got := usage(p); got.Spent != 2*c.each || got.Held != 0 || vendor.Count() != 2 {
				t.Errorf("%d calls were charged as %+v", vendor.Count(), got)
			}
			for _, r := range vendor.Requests() {
				if h := r.Header; h.Get("X-Host") != c.host || !strings.HasSuffix(h.Get("Authorization")+h.Get("X-Api-Key"), key) || r.MaxTokens == 0 {
					t.Errorf("a call had the output cap %d and the headers %v", r.MaxTokens, h)
				}
			}
		})
	}
}
