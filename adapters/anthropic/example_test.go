package anthropic_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/llm-kit-go/llm-kit/adapters/anthropic"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// An adapter sends a request once. Retries, fallback and the spend cap come from package route.
func Example() {
	// This server stands in for the service. Leave BaseURL alone to reach the real one.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, wiretest.Messages().Say("Hello", " there."))
	}))
	defer server.Close()
	provider, _ := llm.LookupProvider("anthropic")
	provider.BaseURL = server.URL

	model := anthropic.New(llm.Endpoint{Provider: provider, Model: "claude-haiku-4-5", Key: "dummy-key"})
	request := llm.Request{Messages: []*llm.Message{llm.UserText("Say hello.")}, MaxTokens: 100}
	response, err := llm.Drain(model.Stream(context.Background(), request))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(response.Message.Text(), response.Finish)
	// Output: Hello there. stop
}
