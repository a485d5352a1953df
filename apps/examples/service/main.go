// Command service is an agent behind HTTP. Its sessions are stored, and a refund
// waits for approval, so it can be stopped between any two of these:
//
//	curl localhost:8080/sessions/ann/messages --json '{"text": "Refund order 7, $20."}'
//	curl localhost:8080/sessions/ann/approvals/ID --json '{"approve": true}'
//	curl localhost:8080/sessions/ann
//
// It has no login of its own, so it listens on loopback.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/domain/agent"
)

type refund struct {
	Order int `json:"order"`
	Cents int `json:"cents" jsonschema:"the amount to pay back"`
}

var refundTool = agent.NewTool("refund", "Pay money back for an order.", func(ctx context.Context, in refund) (string, error) {
	// A real payment service would take the call's key as its idempotency key.
	log.Printf("refunded %d cents for order %d (%s)", in.Cents, in.Order, agent.Call(ctx).Key)
	return "refunded", nil
}).NeedsApproval()

func main() {
	port, path := flag.Int("port", 8080, "the port on loopback"), flag.String("store", "sessions.db", "the store's file")
	flag.Parse()
	log.Fatal(serve(context.Background(), *port, *path))
}

func serve(ctx context.Context, port int, path string) error {
	cfg, err := kit.LoadConfig("")
	if err != nil {
		return err
	}
	store, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	defer store.Close()
	assistant, err := kit.Build(ctx, cfg, kit.Options{Tools: []agent.Tool{refundTool}, Store: store})
	if err != nil {
		return err
	}
	defer assistant.Close()

	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	server := &http.Server{Handler: routes(assistant), ReadHeaderTimeout: 10 * time.Second}
	return server.Serve(listener)
}
