package redact

import "strings"

func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
func isJoiner(c byte) bool { return c == '_' || c == '-' || c == '.' }
func isWord(c byte) bool   { return isAlnum(c) || isJoiner(c) }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isQuote(c byte) bool  { return c == '"' || c == '\'' || c == '`' }
func isBase64(c byte) bool { return isAlnum(c) || c == '+' || c == '/' || c == '=' }

func oneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// at returns s[i], or 0 outside s.
func at(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

// skip returns the end of the run of matching bytes that starts at i.
func skip(s string, i int, match func(byte) bool) int {
	for i < len(s) && match(s[i]) {
		i++
	}
	return i
}

// skipBack returns the start of the run of matching bytes that ends at i.
func skipBack(s string, i int, match func(byte) bool) int {
	for i > 0 && match(s[i-1]) {
		i--
	}
	return i
}

func all(s string, match func(byte) bool) bool { return skip(s, 0, match) == len(s) }

func some(s string, match func(byte) bool) bool {
	return !all(s, func(c byte) bool { return !match(c) })
}

// endsLine also knows the escaped line breaks of text inside a JSON string.
func endsLine(s string, i int) bool {
	return i >= len(s) || s[i] == '\n' || s[i] == '\r' || s[i] == '\\' && oneOf(at(s, i+1), "nr")
}

func lineEnd(s string, i int) int {
	for !endsLine(s, i) {
		i++
	}
	return i
}

// quoteLen returns the length of the quote at i, with any backslashes that escape it.
func quoteLen(s string, i int) int {
	n := 0
	for at(s, i+n) == '\\' && n < 7 {
		n++
	}
	if isQuote(at(s, i+n)) {
		return n + 1
	}
	return 0
}

// maxEscape is the length of the longest escape that escapeLen knows.
const maxEscape = 24

// escapeLen returns the length of the JSON, URL or terminal escape that starts
// s, or 0. Its letters must not be taken for the start of the next word.
func escapeLen(s string) int {
	s = s[:min(len(s), maxEscape)]
	var n int
	switch c := at(s, 1); {
	case s[0] == '%' && isHex(c) && isHex(at(s, 2)):
		return 3
	case s[0] == '\\' && oneOf(c, "nrt"):
		return 2
	case s[0] == '\\' && c == 'u' && skip(s, 2, isHex) >= 6:
		if n = 6; s[2:6] != "001b" {
			return n
		}
	case s[0] == 0x1b:
		n = 1
	default:
		return 0
	}
	if at(s, n) == '[' {
		if end := skip(s, n+1, func(c byte) bool { return isDigit(c) || c == ';' }); isLetter(at(s, end)) {
			return end + 1
		}
	}
	return n
}
