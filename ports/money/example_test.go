package money_test

import (
	"fmt"
	"log"

	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Amounts add up exactly. String rounds for a person, and Decimal does not.
func ExampleParse() {
	call, err := money.Parse("$0.0001234")
	if err != nil {
		log.Fatal(err)
	}
	total := 10_000*call + 5*money.Cent
	fmt.Println(call, total, total.Decimal())
	// Output: $0.000123 $1.28 1.284
}
