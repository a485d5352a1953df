// Command llm-kit-server works on submitted runs, and serves the API, Studio and the front door.
package main

import (
	"os"

	"github.com/llm-kit-go/llm-kit/apps/internal/metrics"
	"github.com/llm-kit-go/llm-kit/apps/internal/server"
)

func main() { os.Exit(server.Main(os.Args[1:], metrics.New())) }
