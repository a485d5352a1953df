// Command loop runs llm-kit's agent as peers/fantasy runs that library's. Its
// arguments are a chat server's URL, the turns in a session and the sessions.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/openai"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

type lookup struct {
	Key   string `json:"key" jsonschema:"what to look up"`
	Limit int    `json:"limit" jsonschema:"the most to return"`
}

func main() {
	turns, _ := strconv.Atoi(os.Args[2])
	sessions, _ := strconv.Atoi(os.Args[3])
	var tools []agent.Tool
	for i := range 10 {
		tools = append(tools, agent.NewTool(fmt.Sprint("lookup_", i), "Look something up.", func(_ context.Context, in lookup) (string, error) {
			return in.Key + strings.Repeat("a line of text.\n", 64), nil
		}))
	}
	provider, _ := llm.LookupProvider("openai")
	provider.BaseURL = os.Args[1]
	a, err := agent.New(agent.Config{
		Model:  openai.New(llm.Endpoint{Provider: provider, Model: "scripted", Key: "dummy"}),
		System: "You look things up.", Tools: tools, MaxDepth: turns,
	})
	if err != nil {
		log.Fatal(err)
	}
	for range sessions {
		res, err := a.Query(context.Background(), "Look it all up.")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(res.Text)
	}
}
