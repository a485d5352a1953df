// Command hello is an agent with no plugins. It answers its arguments:
//
//	go run . "What is 12 times 12?"
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/llm-kit-go/llm-kit/apps/kit"
)

func main() {
	ctx := context.Background()
	cfg, err := kit.LoadConfig("")
	if err != nil {
		log.Fatal(err)
	}
	assistant, err := kit.Build(ctx, cfg, kit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	res, err := assistant.Query(ctx, strings.Join(os.Args[1:], " "))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Text)
}
