package schema

import "strings"

const space = " \t\r\n"

// A token is a piece of an answer. Its kind is its own byte for punctuation.
type token struct {
	kind       byte
	start, end int
}

// The other kinds of token.
const (
	endToken    = 0
	junkToken   = '?' // Not JSON, or a string that never ends.
	keyToken    = 'k' // A string with a colon after it.
	stringToken = 's'
	numberToken = '0'
	boolToken   = 'b'
	nullToken   = 'n'
)

// tokenAt returns the first token at or after pos. It finds where a token ends,
// and leaves the finer points of strings and numbers to the decoder.
func tokenAt(text string, pos int) token {
	rest := strings.TrimLeft(text[pos:], space)
	start := len(text) - len(rest)
	switch {
	case rest == "":
		return token{endToken, start, start}
	case strings.IndexByte("[]{},:", rest[0]) >= 0:
		return token{rest[0], start, start + 1}
	case rest[0] == '"':
		return stringAt(text, start)
	case strings.HasPrefix(rest, "true"):
		return token{boolToken, start, start + len("true")}
	case strings.HasPrefix(rest, "false"):
		return token{boolToken, start, start + len("false")}
	case strings.HasPrefix(rest, "null"):
		return token{nullToken, start, start + len("null")}
	case rest[0] == '-' || '0' <= rest[0] && rest[0] <= '9':
		// Taking all of "01" or "1-2" keeps a comma from being put inside it.
		return token{numberToken, start, len(text) - len(strings.TrimLeft(rest, "0123456789+-.eE"))}
	}
	return token{junkToken, start, start}
}

func stringAt(text string, start int) token {
	i := start + 1
	for ; i < len(text) && text[i] >= ' '; i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			if strings.HasPrefix(strings.TrimLeft(text[i+1:], space), ":") {
				return token{keyToken, start, i + 1}
			}
			return token{stringToken, start, i + 1}
		}
	}
	return token{junkToken, start, min(i, len(text))}
}

// jsonType returns the type of the value that t starts, or "" if it starts none.
func (t token) jsonType() string {
	switch t.kind {
	case '{':
		return "object"
	case '[':
		return "array"
	case stringToken:
		return "string"
	case numberToken:
		return "number"
	case boolToken:
		return "boolean"
	case nullToken:
		return "null"
	}
	return ""
}

func (t token) isOpener() bool { return t.kind == '{' || t.kind == '[' }
func (t token) isCloser() bool { return t.kind == '}' || t.kind == ']' }

// allTokens reports whether text holds nothing but JSON's tokens.
func allTokens(text string) bool {
	t := tokenAt(text, 0)
	for t.kind != endToken && t.kind != junkToken {
		t = tokenAt(text, t.end)
	}
	return t.kind == endToken
}
