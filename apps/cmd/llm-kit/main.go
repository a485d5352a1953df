// Command llm-kit runs LLM work that nobody is watching.
package main

import (
	"os"

	"github.com/llm-kit-go/llm-kit/apps/internal/cli"
	_ "github.com/llm-kit-go/llm-kit/apps/internal/lategc"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
