// Package money counts US dollars exactly.
package money

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"sync"
)

// USD is an amount in nano-dollars. Its JSON form is a decimal number of dollars.
type USD int64

const (
	// Cent is a hundredth of a dollar.
	Cent USD = 1e7
	// Dollar is one dollar.
	Dollar USD = 1e9
	// Max is the largest single amount, a billion dollars. Sums of a few such
	// amounts still fit in the type.
	Max = 1e9 * Dollar
	// Unlimited is the cap of work that has none.
	Unlimited USD = math.MaxInt64
)

// The short exponent keeps "1e999999999" from becoming a huge number.
var decimal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{1,40}(\.\d{0,40})?|\.\d{1,40})([eE][+-]?\d{1,2})?$`)
})

// Parse reads dollars such as "5", "$0.25" or "1.5e-6". A fraction of a
// nano-dollar rounds up, so that a cost is never understated.
func Parse(s string) (USD, error) {
	digits := strings.TrimPrefix(strings.TrimSpace(s), "$")
	if !decimal().MatchString(digits) {
		return 0, fmt.Errorf("%q is not an amount of dollars, such as 5 or 0.25", s)
	}
	r, _ := new(big.Rat).SetString(digits)
	r.Mul(r, big.NewRat(int64(Dollar), 1))
	nanos, rest := new(big.Int).QuoRem(r.Num(), r.Denom(), new(big.Int))
	if !nanos.IsInt64() || USD(nanos.Int64()) >= Max-USD(rest.Sign()) {
		return 0, fmt.Errorf("%q is not under the limit of a billion dollars", s)
	}
	return USD(nanos.Int64()) + USD(rest.Sign()), nil
}

// Decimal returns the exact amount in dollars, such as "0.00015".
func (u USD) Decimal() string {
	s := big.NewRat(int64(u), int64(Dollar)).FloatString(9)
	return strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
}

// String shows the amount to a person: cents for a dollar or more, and three
// significant digits below that.
func (u USD) String() string {
	places := 2
	for limit := Dollar; u > 0 && u < limit && places < 9; limit /= 10 {
		places++
	}
	s := big.NewRat(int64(u), int64(Dollar)).FloatString(places)
	cents := len(s) - places + 2
	return "$" + s[:cents] + strings.TrimRight(s[cents:], "0")
}

// MarshalJSON writes the exact number of dollars.
func (u USD) MarshalJSON() ([]byte, error) { return []byte(u.Decimal()), nil }

// UnmarshalJSON reads a number of dollars.
func (u *USD) UnmarshalJSON(data []byte) (err error) {
	*u, err = Parse(string(data))
	return err
}
