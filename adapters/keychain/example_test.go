package keychain_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/llm-kit-go/llm-kit/adapters/keychain"
	"github.com/llm-kit-go/llm-kit/ports/secret"
)

// This example is compiled and not run, as it would read your keychain.
func ExampleStore() {
	key, err := keychain.Store{}.Get(context.Background(), "openai")
	switch {
	case errors.Is(err, secret.ErrNotFound):
		fmt.Println("no key is stored")
	case err != nil:
		fmt.Println(err)
	default:
		fmt.Printf("a key of %d bytes\n", len(key))
	}
}
