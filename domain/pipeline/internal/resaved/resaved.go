// Package resaved tells what a spreadsheet does to a cell, just by opening and
// saving it, from what a person does.
package resaved

import (
	"slices"
	"strings"
	"unicode"
)

// Same reports whether found is what a spreadsheet could have made of written.
func Same(written, found string) bool {
	if SameText(written, found) || isGarbled(written, found) {
		return true
	}
	written, found = tidy(written), tidy(found)
	if truth := truthOf(written); truth != "" {
		return truth == truthOf(found)
	}
	return sameNumber(written, found) || sameMoment(written, found) ||
		strings.IndexAny(written, "=+-@") == 0 && isFormulaError(found)
}

// SameText is [Same] for a cell that is marked as text, and so is never taken for
// a number or a date.
func SameText(written, found string) bool { return written == found || tidy(written) == tidy(found) }

// isGarbled reports whether found is the UTF-8 of written taken for Windows-1252,
// which is how Excel opens a CSV file with no byte order mark: café becomes cafÃ©.
func isGarbled(written, found string) bool {
	written, letters := unixLines(written), []rune(unixLines(found))
	if len(letters) != len(written) {
		return false
	}
	for i, letter := range letters {
		// The bytes from 0x80 to 0x9F stand for assorted signs, and all others for themselves.
		sign := written[i] >= 0x80 && written[i] <= 0x9F && letter > unicode.MaxASCII
		if !sign && letter != rune(written[i]) {
			return false
		}
	}
	return true
}

// Key returns a form of text that most cells which are the [Same] have in common.
func Key(text string) string {
	text = tidy(text)
	if digits := strings.TrimPrefix(text, "+"); digits != "" && strings.Trim(digits, "0123456789") == "" {
		return strings.TrimLeft(digits[:len(digits)-1], "0") + digits[len(digits)-1:]
	}
	return text
}

// IsProse reports whether text is of a sort that spreadsheets leave alone.
func IsProse(text string) bool {
	text = tidy(text)
	if !strings.ContainsFunc(text, unicode.IsLetter) || strings.IndexAny(text, "=+-@") == 0 || truthOf(text) != "" || isFormulaError(text) {
		return false
	}
	return len(numbers(text)) == 0 && len(moments(text)) == 0
}

// tidy removes the differences that a person cannot see in a cell: spaces around
// it, the sort of its line ends, and the apostrophe that marks it as text.
func tidy(text string) string {
	return unixLines(strings.TrimSpace(strings.TrimPrefix(text, "'")))
}

func unixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// truthOf knows the words for true and false in spreadsheets of the larger locales.
func truthOf(text string) string {
	is := func(word string) bool { return strings.EqualFold(word, text) }
	switch {
	case slices.ContainsFunc([]string{"true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "prawda", "истина"}, is):
		return "true"
	case slices.ContainsFunc([]string{"false", "falsch", "faux", "falso", "onwaar", "fałsz", "ложь"}, is):
		return "false"
	}
	return ""
}

func isFormulaError(text string) bool {
	return strings.HasPrefix(text, "Err:5") || slices.Contains([]string{"#NAME?", "#VALUE!", "#DIV/0!", "#REF!", "#ERROR!"}, text)
}
