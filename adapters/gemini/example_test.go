package gemini_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/llm-kit-go/llm-kit/adapters/gemini"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// An adapter sends a request once. Retries, fallback and the spend cap come from package route.
func Example() {
	// This server stands in for the service. Leave BaseURL alone to reach the real one.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, wiretest.Gemini().Say("Hello", " there."))
	}))
	defer server.Close()
	provider, _ := llm.LookupProvider("gemini")
	provider.BaseURL = server.URL

	model := gemini.New(llm.Endpoint{Provider: provider, Model: "gemini-2.5-flash-lite", Key: "dummy-key"})
	request := llm.Request{Messages: []*llm.Message{llm.UserText("Say hello.")}, MaxTokens: 100}
	response, err := llm.Drain(model.Stream(context.Background(), request))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(response.Message.Text(), response.Finish)
	// Output: Hello there. stop
}
