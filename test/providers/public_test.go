package providers

import (
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestPublicOnlyDialsNoPrivateAddress(t *testing.T) {
	server := modelserver.Start(t, modelserver.Say("Hello."))
	for _, dialect := range []llm.Dialect{llm.DialectChat, llm.DialectMessages, llm.DialectGemini} {
		// Unguarded first, which leaves a connection that must not be used again.
		for _, guarded := range []bool{false, true} {
			service, err := kit.NewService(llm.Endpoint{Provider: llm.Provider{Dialect: dialect, BaseURL: server.URL + "/v1"}, Model: "m", PublicOnly: guarded})
			if err != nil {
				t.Fatal(err)
			}
			_, err = service.Models(t.Context())
			if refused := err != nil && strings.Contains(err.Error(), "private or special-use"); refused != guarded {
				t.Errorf("%s, guarded: %t: %v", dialect, guarded, err)
			}
		}
	}
}
