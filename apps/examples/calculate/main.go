// Command calculate is an agent with a plugin of its own, and streams its answer:
//
//	go run . "What is 17.5% of 2,340?"
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
)

func main() {
	if err := run(strings.Join(os.Args[1:], " ")); err != nil {
		log.Fatal(err)
	}
}

func run(prompt string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	cfg, err := kit.LoadConfig("")
	if err != nil {
		return err
	}
	assistant, err := kit.Build(ctx, cfg, kit.Options{Plugins: []agent.Plugin{&calculator{Digits: 10}}})
	if err != nil {
		return err
	}
	defer assistant.Close()

	defer fmt.Println()
	for e, err := range assistant.Stream(ctx, prompt) {
		switch {
		case err != nil:
			return err
		case e.Type == agent.TextDelta:
			fmt.Print(e.Text)
		case e.Type == agent.ToolCall:
			log.Printf("%s %q", e.Tool, e.Text)
		}
	}
	return nil
}
