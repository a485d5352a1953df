package main

import (
	"fmt"
	"math"
	"strconv"
)

const tableHead = `| Measure | llm-kit | Against | Its figure | Ratio | Target |
|---|--:|---|--:|--:|---|`

// row sets one of our figures beside another: a peer's, an ideal or a limit.
type row struct {
	// measure names what was measured, and its unit.
	measure      string
	ours, theirs float64
	against      string
	// lessIsBetter turns the ratio round, so that over 1 always favours llm-kit.
	lessIsBetter bool
	// target is the least ratio wanted. Zero means that there is none.
	target float64
}

// print writes the row as a line of a Markdown table.
func (r row) print() {
	ratio := r.ours / r.theirs
	if r.lessIsBetter {
		ratio = 1 / ratio
	}
	verdict := ""
	switch {
	case r.target == 0:
	case ratio >= r.target:
		verdict = fmt.Sprintf("%.3gx: met", r.target)
	default:
		verdict = fmt.Sprintf("%.3gx: missed", r.target)
	}
	fmt.Printf("| %s | %s | %s | %s | %sx | %s |\n", r.measure, figure(r.ours), r.against, figure(r.theirs), figure(ratio), verdict)
}

// figure shows three significant digits, or all the digits of a whole number.
func figure(v float64) string {
	if v == 0 {
		return "0"
	}
	return strconv.FormatFloat(v, 'f', max(2-int(math.Floor(math.Log10(math.Abs(v)))), 0), 64)
}
