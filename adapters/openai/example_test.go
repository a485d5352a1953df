package openai_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/llm-kit-go/llm-kit/adapters/openai"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// A stream gives the text in pieces, and then the whole response.
func Example() {
	// This server stands in for the service. Leave BaseURL alone to reach the real one.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, wiretest.Chat().Say("Hello", " there."))
	}))
	defer server.Close()
	provider, _ := llm.LookupProvider("openai")
	provider.BaseURL = server.URL

	model := openai.New(llm.Endpoint{Provider: provider, Model: "gpt-4o-mini", Key: "dummy-key"})
	request := llm.Request{Messages: []*llm.Message{llm.UserText("Say hello.")}, MaxTokens: 100}
	for event, err := range model.Stream(context.Background(), request) {
		switch {
		case err != nil:
			fmt.Println(err)
		case event.Response != nil:
			fmt.Println(event.Response.Finish)
		default:
			fmt.Printf("%q\n", event.Text)
		}
	}
	// Output:
	// "Hello"
	// " there."
	// stop
}
