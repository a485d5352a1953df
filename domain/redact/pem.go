package redact

import "strings"

const (
	pemBegin = "-----BEGIN"
	pemEnd   = "-----END"
	dashes   = "-----"
	// maxPEM is far more than the largest private key.
	maxPEM = 64 << 10
	// minPEMLine tells a line of a key from a word of the text around it.
	minPEMLine = 20
)

// labelEnd returns the end of a marker whose label starts at i, or 0 unless it
// is that of a private key.
func labelEnd(s string, i int) int {
	label, _, closed := strings.Cut(s[i:min(len(s), i+48)], dashes)
	if !closed || !strings.Contains(label, "PRIVATE KEY") {
		return 0
	}
	return i + len(label) + len(dashes)
}

// privateKey masks the key whose BEGIN marker has its label at i.
func (sc *scanner) privateKey(i int) int {
	s := sc.s
	body := labelEnd(s, i)
	if body == 0 {
		return i
	}
	start := i - len(pemBegin)
	if n := strings.Index(s[body:], dashes); n >= 0 && n < maxPEM && strings.HasPrefix(s[body+n:], pemEnd) {
		if end := labelEnd(s, body+n+len(pemEnd)); end > 0 {
			return sc.found(start, end)
		}
	}
	// It was cut off. Take the lines that could be part of it.
	end := body
	for {
		line := skipBreaks(s, end)
		next := skip(s, line, isBase64)
		if prefixLen(s[line:], "Proc-Type:", "DEK-Info:") > 0 {
			next = lineEnd(s, line)
		}
		if next-line < minPEMLine {
			// A short last line belongs to it, but not the first word of a sentence.
			if next > line && at(s, next) != ' ' {
				end = next
			}
			break
		}
		end = next
	}
	if end == body {
		return body
	}
	return sc.found(start, end)
}

func skipBreaks(s string, i int) int {
	for {
		i = skip(s, i, func(c byte) bool { return c <= ' ' || c == '\\' })
		if at(s, i-1) != '\\' || !oneOf(at(s, i), "nr") {
			return i
		}
		i++
	}
}

// privateKeyTail masks a key that has lost its beginning, as in the tail of a
// program's output. The label of its END marker is at i.
func (sc *scanner) privateKeyTail(i int) int {
	s := sc.s
	end := labelEnd(s, i)
	if end == 0 {
		return i
	}
	marker := i - len(pemEnd)
	start := marker
	for lines := 0; ; lines++ {
		lineEnd := skipBreaksBack(s, start)
		line := skipBack(s, lineEnd, isBase64)
		if line < lineEnd && at(s, line-1) == '\\' {
			line++ // The letter of an escaped line break.
		}
		// Only the last line may be short, and the first, where the cut fell.
		short := lineEnd-line < minPEMLine
		if line == lineEnd || short && at(s, line-1) == ' ' && isAlnum(at(s, line-2)) {
			break
		}
		if start = line; short && lines > 0 {
			break
		}
	}
	if start == marker {
		return end
	}
	return sc.found(start, end)
}

func skipBreaksBack(s string, i int) int {
	for {
		i = skipBack(s, i, func(c byte) bool { return c <= ' ' || c == '\\' })
		if at(s, i-2) != '\\' || !oneOf(at(s, i-1), "nr") {
			return i
		}
		i--
	}
}
