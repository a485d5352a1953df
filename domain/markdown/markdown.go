// Package markdown puts text from users, models and programs into a Markdown page
// so that it stays text: it can add no link, image, HTML, heading or table cell.
package markdown

import (
	"strings"
	"unicode"
)

// Text returns s as one line, for a paragraph, a heading, a list item or a table cell.
func Text(s string) string {
	runes := []rune(strings.Join(strings.Fields(visible(s)), " "))
	at := func(i int) rune {
		if i < 0 || i >= len(runes) {
			return ' '
		}
		return runes[i]
	}
	inWord := func(i int) bool { return unicode.IsLetter(at(i)) || unicode.IsDigit(at(i)) }
	var b strings.Builder
	leading := true // Only digits so far, which could begin a numbered list.
	for i, r := range runes {
		switch {
		case strings.ContainsRune("\\`*[]<>&|~#$@", r),
			r == '_' && (!inWord(i-1) || !inWord(i+1)),
			r == ':' && at(i+1) != ' ', // An address, or an emoji's name.
			r == '.' && at(i-1)|0x20 == 'w' && at(i-2)|0x20 == 'w',
			leading && strings.ContainsRune("-+=", r) && i == 0,
			leading && (r == '.' || r == ')'):
			b.WriteByte('\\')
		}
		leading = leading && unicode.IsDigit(r)
		b.WriteRune(r)
	}
	return b.String()
}

// Block returns s as a code block, behind a fence that nothing in it can close.
func Block(s string) string {
	s = strings.TrimRight(visible(s), "\n")
	longest, run := 2, 0
	for _, r := range s {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "text\n" + s + "\n" + fence
}

// visible drops the characters that command a terminal or reorder what is shown.
func visible(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, s)
}
