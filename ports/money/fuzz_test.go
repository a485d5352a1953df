package money_test

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/money"
)

// An amount is the one that strconv reads, and is the same once written out.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"5", " $0.25", "1.5e-6", "010", ".0000000001", "999999999.9999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		amount, err := money.Parse(text)
		if err != nil {
			return
		}
		dollars, err := strconv.ParseFloat(strings.Trim(strings.TrimSpace(text), "$"), 64)
		if err != nil || math.Abs(float64(amount)-dollars*1e9) > 1+dollars*1e-6 || (amount > 0) != (dollars > 0) {
			t.Fatalf("Parse() = %d, and strconv reads %v, %v", amount, dollars, err)
		}
		if again, err := money.Parse(amount.Decimal()); err != nil || again != amount {
			t.Fatalf("%d is written %s, which reads as %d, %v", amount, amount.Decimal(), again, err)
		}
	})
}
