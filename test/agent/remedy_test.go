package agent

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/anthropic"
	"github.com/llm-kit-go/llm-kit/adapters/gemini"
	"github.com/llm-kit-go/llm-kit/adapters/openai"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestAnEmbeddedAgentNamesItsModelAndARemedy(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		reply          modelserver.Reply
		inGo, fromFile string
	}{
		"key":     {modelserver.Reply{Status: http.StatusUnauthorized}, "the endpoint's Key", "the variable ACME_KEY"},
		"name":    {modelserver.Reply{Status: http.StatusNotFound}, "the endpoint's Model", "provider probe small"},
		"credit":  {modelserver.Reply{Status: http.StatusPaymentRequired}, "add credit", "add credit"},
		"cut off": {modelserver.Reply{Text: "It", Finish: modelserver.Length}, "Request.MaxTokens", "raise max_tokens"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := modelserver.Start(t, modelserver.Sequence(tc.reply))
			fails := func(a *agent.Agent, model, remedy string) {
				t.Helper()
				for i := range 2 { // A model that has just refused is not called again.
					_, err := a.Query(t.Context(), "Hello")
					if err == nil || !strings.Contains(err.Error(), model+": ") || !strings.Contains(err.Error(), remedy) {
						t.Errorf("query %d: got %v, want %s and %q", i+1, err, model, remedy)
					}
					if _, ok := errors.AsType[*llm.Error](err); i == 0 && !ok {
						t.Errorf("%v is no *llm.Error", err)
					}
				}
			}
			ep := llm.Endpoint{Provider: llm.Provider{BaseURL: server.URL + "/v1"}, Model: "acme-8b"}
			for _, model := range []llm.Model{openai.New(ep), anthropic.New(ep), gemini.New(ep)} {
				fails(must(agent.New(agent.Config{Model: model}))(t), "acme-8b", tc.inGo)
			}

			p := clitest.New(t, "ACME_KEY=dummy-acme")
			p.Registry("small: {base_url: " + server.URL + "/v1, model: acme-8b, key_env: ACME_KEY}")
			cfg := kit.Config{Env: kit.Env{Dir: p.Dir, Vars: p.Env}, Models: []string{"small"}}
			fails(must(kit.Build(t.Context(), cfg, kit.Options{}))(t), "small", tc.fromFile)
		})
	}
}
