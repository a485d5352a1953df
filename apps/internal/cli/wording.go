package cli

import (
	"fmt"

	"github.com/llm-kit-go/llm-kit/ports/money"
)

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func describeCap(limit money.USD) string {
	if limit == money.Unlimited {
		return "no cap"
	}
	return "cap " + limit.String()
}

// higherCap is the cap to suggest when one is used up.
func higherCap(limit money.USD) money.USD { return min(max(2*limit, limit+money.Dollar), money.Max-1) }
