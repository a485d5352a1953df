package redact

import (
	"cmp"
	"encoding/base64"
	"strings"
)

// scanner finds secrets by their shape or setting, in one pass. To keep that
// pass linear, a rule either moves past all that it read, or reads a bounded amount.
type scanner struct {
	s     string
	spans []span
	// login is set within a command that takes a password.
	login *login
	// lastDSN is as far back as the next one need look.
	lastDSN int
}

func scan(s string) []span {
	sc := scanner{s: s}
	for i := 0; i < len(s); {
		if sc.login != nil && endsCommand(s, i) {
			sc.login = nil
		}
		switch c := s[i]; {
		case isWord(c):
			i = sc.word(i)
		case c == '\\' || c == '%' || c == 0x1b:
			i += max(1, escapeLen(s[i:]))
		case c == ':':
			sc.url(i + 1)
			i++
		case c == '@':
			sc.dsn(i)
			i++
		default:
			i++
		}
	}
	return sc.spans
}

// found records a secret and returns its end.
func (sc *scanner) found(start, end int) int {
	if start < end {
		sc.spans = append(sc.spans, span{start, end})
	}
	return end
}

// word applies the rules that start from a word, and returns where to go on.
func (sc *scanner) word(start int) int {
	s, end := sc.s, start
	if n := sc.login.valueAt(s[start:]); n > 0 {
		return sc.loginValue(start + n)
	}
	for end < len(s) && isWord(s[end]) {
		if n := keyLen(s[end:]); n > 0 {
			return sc.found(end, end+n)
		}
		end = skip(s, skip(s, end, isAlnum), isJoiner)
	}
	word := s[start:end]
	if at(s, end) == ' ' {
		sc.login = cmp.Or(loginOf(word), sc.login)
		switch {
		case strings.HasSuffix(word, pemBegin):
			return sc.privateKey(end)
		case strings.HasSuffix(word, pemEnd):
			return sc.privateKeyTail(end)
		case len(word) == len("bearer") && strings.EqualFold(word, "bearer"):
			return sc.bearer(end)
		case word == "Basic":
			return sc.basic(end)
		case word[0] == '-' && at(s, start-1) != ')' && !oneOf(at(s, end+1), "=:"):
			return sc.flag(word, end)
		}
	}
	return sc.assignment(start, end)
}

// bearer masks the token after the word Bearer, unless that is the next word of a sentence.
func (sc *scanner) bearer(i int) int {
	start := skip(sc.s, i, isBlank)
	end := skip(sc.s, start, func(c byte) bool { return isBase64(c) || isJoiner(c) || c == '~' })
	token := strings.TrimRight(sc.s[start:end], ".")
	if len(token) >= 20 || len(token) >= 6 && some(token, isDigit) {
		return sc.found(start, start+len(token))
	}
	return i
}

// basic masks what follows the word Basic, if it is an encoded user and password.
func (sc *scanner) basic(i int) int {
	end := skip(sc.s, i+1, isBase64)
	pair, err := base64.StdEncoding.DecodeString(sc.s[i+1 : end])
	if err == nil && strings.Contains(string(pair), ":") && all(string(pair), func(c byte) bool { return c >= ' ' && c <= '~' }) {
		return sc.found(i+1, end)
	}
	return i
}

// url masks the password in the URL whose slashes start at i, or a token that
// stands in for the user.
func (sc *scanner) url(i int) {
	s := sc.s
	switch {
	case strings.HasPrefix(s[i:], "//"):
		i += len("//")
	case strings.HasPrefix(s[i:], `\/\/`):
		i += len(`\/\/`)
	default:
		return
	}
	end := i
	for end < len(s) && s[end] > ' ' && s[end] != '"' && !endsLine(s, end) &&
		!strings.HasPrefix(s[end:], "://") && !strings.HasPrefix(s[end:], `:\/`) {
		end++
	}
	rest, authority := s[i:end], s[i:end]
	if path := strings.IndexAny(rest, "/?#"); path >= 0 {
		authority = rest[:path]
	}
	user, after, hasColon := strings.Cut(authority, ":")
	host := strings.LastIndexByte(authority, '@')
	if host < 0 && hasColon && !isPort(after) && !strings.HasPrefix(user, "[") {
		// People leave / and # in passwords unescaped.
		host = strings.IndexByte(rest, '@')
	}
	switch {
	case host < 0:
	case host > len(user):
		if !isReference(rest[len(user)+1 : host]) {
			sc.found(i+len(user)+1, i+host)
		}
		if looksRandom(user) {
			sc.found(i, i+len(user))
		}
	case looksRandom(rest[:host]):
		sc.found(i, i+host)
	}
}

func isPort(s string) bool {
	s = strings.TrimSuffix(s, `\`)
	return len(s) <= 5 && all(s, isDigit) || isReference(s)
}
