package redact

import "strings"

// assignment masks the value given to the name at s[start:end], if that names a
// secret. It covers shell, query, JSON, YAML, header and source code forms.
func (sc *scanner) assignment(start, end int) int {
	s := sc.s
	i := end + quoteLen(s, end)
	quotedName := i > end
	if quotedName && at(s, i) == ']' {
		i++
	}
	i = skip(s, i, isBlank)
	if c := at(s, i); c != '=' && c != ':' {
		return end
	}
	sign := s[i : i+1]
	if n := prefixLen(s[i:], ":=", "=>", "==", "::", "://"); n > 0 {
		sign = s[i : i+n]
	}
	level := classify(s[start:end])
	if level == public || sign == "==" || sign == "::" || sign == "://" {
		return end
	}
	tight := sign == "=" && i == end
	if i += len(sign); !tight {
		i = skip(s, i, isBlank)
	}
	if at(s, i) == '[' && !strings.HasPrefix(s[i:], Mask) && (quoteLen(s, i+1) > 0 || s[i-1] == ':') {
		i++ // HTTP headers are often printed as lists.
	}

	next := 0
	switch {
	case quoteLen(s, i) > 0:
		// In "Password: ", the quote closes a string and does not open one.
		if c := at(s, i+quoteLen(s, i)); quotedName || c > ' ' && !oneOf(c, ",;)]}") {
			next = sc.quoted(i, level)
		}
	case tight:
		next = sc.bare(i, level)
	case len(sign) == 1 && at(s, i) != '{':
		next = sc.loose(start, end, i, level)
	}
	return max(next, end)
}

// flag masks the argument of a flag such as --password.
func (sc *scanner) flag(name string, end int) int {
	level, i := classify(name), end+1
	switch {
	case level == public || at(sc.s, i) == '-':
		return end
	case quoteLen(sc.s, i) > 0:
		return max(end, sc.quoted(i, level))
	}
	switch strings.TrimRight(sc.s[i:bareEnd(sc.s, i)], ".:)") {
	case "flag", "option", "argument", "value", "is", "was", "has", "must", "needs", "takes",
		"and", "or", "to", "for", "with", "if", "in", "VALUE", "KEY", "TOKEN", "PASSWORD":
		return end // Prose about the flag.
	}
	return max(end, sc.bare(i, level))
}

// quoted masks the string that opens at i. Like bare and loose, it returns the
// end of the secret, or 0.
func (sc *scanner) quoted(i int, level secrecy) int {
	if start, end := quotedSpan(sc.s, i); level.hides(sc.s[start:end]) {
		return sc.found(start, end)
	}
	return 0
}

// quotedSpan finds the text of the string that opens at i. One that was cut off
// ends with its line.
func quotedSpan(s string, i int) (start, end int) {
	escapes := quoteLen(s, i) - 1
	quote, start := s[i+escapes], i+escapes+1
	end = start
	for slashes := 0; end < len(s) && s[end] != '\n'; end++ {
		// Each layer of JSON around the string doubles its backslashes.
		if s[end] == quote && slashes%(2*escapes+2) == escapes {
			end -= escapes
			break
		}
		if s[end] == 'n' && escapes > 0 && slashes%2 == 1 {
			end-- // The line ends in the layer around it.
			break
		}
		if slashes++; s[end] != '\\' {
			slashes = 0
		}
	}
	return start, end
}

// bare masks the unquoted value at i.
func (sc *scanner) bare(i int, level secrecy) int {
	if end := bareEnd(sc.s, i); level.hides(sc.s[i:end]) {
		return sc.found(i, end)
	}
	return 0
}

// bareEnd finds the end of an unquoted value. Passwords hold any punctuation, so
// only a space, a closing quote or the next name=value ends one.
func bareEnd(s string, start int) int {
	i := start
	for ; !endsLine(s, i) && s[i] > ' '; i++ {
		if n := quoteLen(s, i); n > 0 && !isAlnum(at(s, i+n)) {
			break
		}
		if oneOf(s[i], "&;,") && startsAnew(s, i+1) {
			break
		}
	}
	return i
}

// startsAnew reports whether what follows a separator is no part of the value before it.
func startsAnew(s string, i int) bool {
	name := skip(s, i, isWord)
	return name > i && at(s, name) == '=' || at(s, i) <= ' ' || endsLine(s, i) || quoteLen(s, i) > 0
}

// loose masks the unquoted value at i, in "name: value" or "name = value". Prose
// and code have the same form, so the value or the layout must say more.
func (sc *scanner) loose(nameStart, nameEnd, i int, level secrecy) int {
	s := sc.s
	name, end := strings.ToLower(s[nameStart:nameEnd]), bareEnd(s, i)
	value := s[i:end]
	indent, startsLine := indentOf(s, nameStart)
	after := skip(s, end, isBlank)
	lastOnLine := endsLine(s, after) || after > end && s[after] == '#'
	switch {
	case strings.HasSuffix(name, "authorization") && isScheme(value) && !lastOnLine:
		return sc.bare(after, level)
	case strings.HasSuffix(name, "cookie") && strings.Contains(value, "="):
		return sc.found(i, phraseEnd(s, i))
	case startsLine && lastOnLine && oneOf(at(s, i), "|>") && len(value) <= 2:
		return sc.block(after, indent)
	case len(value) > maxHarmless:
		return sc.found(i, end)
	}
	value = strings.TrimRight(value, ".:)]}")
	everyday := name == "token" || name == "secret" || name == "secrets" || name == "cookie" || name == "credentials"
	switch {
	case !level.hides(value) || isReference(s[i:end]) || isCode(value):
		return 0
	case startsLine && lastOnLine:
		return sc.found(i, end)
	case startsLine && indent > 0 && level == password && s[nameEnd] == ':' && at(s, end) == ' ':
		return sc.found(i, phraseEnd(s, i))
	case lastOnLine && !everyday && at(s, end-1) != '.', isUnlikeAWord(value):
		return sc.found(i, i+len(value))
	}
	return 0
}

// block masks the YAML block that follows the line on which i is.
func (sc *scanner) block(i, indent int) int {
	s := sc.s
	start, end := 0, lineEnd(s, i)
	for {
		line := skip(s, end, func(c byte) bool { return c == '\r' || c == '\n' })
		text := skip(s, line, isBlank)
		if line == end || text-line <= indent {
			break
		}
		if start == 0 {
			start = text
		}
		for end = text; end < len(s) && s[end] != '\n' && s[end] != '\r'; {
			end++
		}
	}
	if start == 0 {
		return end
	}
	return sc.found(start, end)
}

// indentOf measures what precedes i on its line, if that is only indentation or a list marker.
func indentOf(s string, i int) (indent int, startsLine bool) {
	line := skipBack(s, i, func(c byte) bool { return isBlank(c) || c == '-' })
	return i - line, line == 0 || s[line-1] == '\n' || strings.HasSuffix(s[:line], `\n`)
}

// phraseEnd is the end of the line, or of the string that the line is in.
func phraseEnd(s string, i int) int {
	for !endsLine(s, i) && (quoteLen(s, i) == 0 || isAlnum(at(s, i+quoteLen(s, i))) || at(s, i-1) == '=') {
		i++
	}
	return i
}

func isScheme(word string) bool {
	switch strings.ToLower(word) {
	case "bearer", "basic", "token", "bot", "key", "apikey", "api-key", "negotiate":
		return true
	}
	return false
}

// isCode reports whether value starts like a call, an index or a field: f(x), a[i], cfg.Token.
func isCode(value string) bool {
	value = strings.TrimLeft(value, "&*")
	end := skip(value, 0, func(c byte) bool { return isLetter(c) || c == '_' || c == '.' })
	if end == len(value) {
		return strings.Contains(value, ".") && !looksRandom(value)
	}
	return oneOf(value[end], "([{")
}

// isUnlikeAWord reports whether value could not be the next word of a sentence.
func isUnlikeAWord(value string) bool {
	return len(value) >= 20 && looksRandom(value) ||
		len(value) >= 6 && (some(value, isDigit) || strings.ContainsAny(value[1:len(value)-1], "!@#$%^&*+"))
}
