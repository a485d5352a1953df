// Command llm-kit runs LLM work that nobody is watching.
package main

import (
	"os"

	"github.com/llm-kit-go/llm-kit/apps/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
