package money_test

import (
	"encoding/json"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/money"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]money.USD{
		"5": 5e9, "$0.25": 25e7, ".5": 5e8, "1.5e-6": 1500, "0": 0, "0.0000000001": 1, "999999999.999999999": money.Max - 1,
	} {
		if got, err := money.Parse(text); got != want || err != nil {
			t.Errorf("Parse(%q) = %d, %v, want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1", "1,5", "NaN", "0x10", "1/2", "1e9", "1e99", "1e999999999", "5 dollars"} {
		if got, err := money.Parse(text); err == nil {
			t.Errorf("Parse(%q) = %d", text, got)
		}
	}
}

func TestForms(t *testing.T) {
	for amount, want := range map[money.USD][2]string{
		0: {"$0.00", "0"}, 1: {"$0.000000001", "0.000000001"}, 123456: {"$0.000123", "0.000123456"},
		money.Cent: {"$0.01", "0.01"}, 100 * money.Dollar: {"$100.00", "100"}, 1239e6: {"$1.24", "1.239"},
	} {
		data, err := json.Marshal(amount)
		if got := [2]string{amount.String(), string(data)}; got != want || err != nil {
			t.Errorf("%d is %q, %v, want %q", amount, got, err, want)
		}
		var back money.USD
		if err := json.Unmarshal(data, &back); back != amount || err != nil {
			t.Errorf("%s came back as %d, %v", data, back, err)
		}
	}
}
