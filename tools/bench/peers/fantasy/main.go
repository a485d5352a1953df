// Command fantasy runs charm.land/fantasy's agent with ten tools. Its arguments
// are a chat server's URL, the turns in a session and the sessions.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/openai"
)

type lookup struct {
	Key   string `json:"key" description:"what to look up"`
	Limit int    `json:"limit" description:"the most to return"`
}

func main() {
	ctx := context.Background()
	turns, _ := strconv.Atoi(os.Args[2])
	sessions, _ := strconv.Atoi(os.Args[3])
	var tools []fantasy.AgentTool
	for i := range 10 {
		tools = append(tools, fantasy.NewAgentTool(fmt.Sprint("lookup_", i), "Look something up.",
			func(_ context.Context, in lookup, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
				return fantasy.NewTextResponse(in.Key + strings.Repeat("a line of text.\n", 64)), nil
			}))
	}
	provider, err := openai.New(openai.WithBaseURL(os.Args[1]), openai.WithAPIKey("dummy"))
	if err != nil {
		log.Fatal(err)
	}
	model, err := provider.LanguageModel(ctx, "scripted")
	if err != nil {
		log.Fatal(err)
	}
	a := fantasy.NewAgent(model, fantasy.WithSystemPrompt("You look things up."), fantasy.WithTools(tools...),
		fantasy.WithStopConditions(fantasy.StepCountIs(turns+1)))
	for range sessions {
		res, err := a.Generate(ctx, fantasy.AgentCall{Prompt: "Look it all up."})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(res.Response.Content.Text())
	}
}
