package resaved

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// number is one way to read a cell as a number.
type number struct {
	value *big.Rat
	// digits is how many are significant, and unit is what the last of those counts for.
	digits     int
	unit       *big.Rat
	scientific bool
	// comma means that it has a decimal comma.
	comma bool
}

var numeral = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([+-]?)[$€£]? ?(\d*|\d{1,3}(?:,\d{3})+)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))? ?(%?)[$€£]?$`)
})

// maxNumeral keeps long texts from being tried as numbers or dates.
const maxNumeral = 64

// numbers returns the readings of text with a decimal point and with a decimal comma.
func numbers(text string) (readings []number) {
	if len(text) > maxNumeral {
		return nil
	}
	swapped := strings.Map(func(r rune) rune {
		if r == '.' || r == ',' {
			return '.' + ',' - r
		}
		return r
	}, text)
	for i, form := range []string{text, swapped} {
		parts := numeral().FindStringSubmatch(form)
		if parts == nil || parts[2]+parts[3] == "" {
			continue
		}
		digits := strings.ReplaceAll(parts[2], ",", "") + parts[3]
		exponent, _ := strconv.Atoi(parts[4]) // With none it is zero.
		exponent -= len(parts[3]) + 2*len(parts[5])
		n := number{digits: len(strings.Trim(digits, "0")), scientific: parts[4] != "", comma: i == 1}
		n.value, _ = new(big.Rat).SetString(parts[1] + digits + "e" + strconv.Itoa(exponent))
		n.unit, _ = new(big.Rat).SetString("1e" + strconv.Itoa(exponent+len(digits)-len(strings.TrimRight(digits, "0"))))
		readings = append(readings, n)
	}
	return readings
}

func sameNumber(written, found string) bool {
	readings := numbers(written)
	if len(readings) == 0 {
		return false
	}
	// A point is a decimal point wherever it can be, or 1.500 would be 1500.
	w := readings[0]
	for _, f := range numbers(found) {
		strained := f.comma && !w.comma && strings.Contains(found, ".")
		if !strained && (w.value.Cmp(f.value) == 0 || isRounding(w, f)) {
			return true
		}
	}
	return false
}

// isRounding reports whether f is w with no more digits than a spreadsheet keeps or shows.
func isRounding(w, f number) bool {
	const held, shown = 15, 8
	cut := f.scientific || w.digits > held && f.digits <= held || !f.value.IsInt() && f.digits >= shown
	gap := new(big.Rat).Sub(w.value, f.value)
	return cut && f.digits > 0 && f.digits < w.digits && gap.Abs(gap).Cmp(f.unit) < 0
}
