package redact

import "strings"

// secrecy is what a name says of its value.
type secrecy int

const (
	public     secrecy = iota
	doubtful           // A secret if it looks generated.
	credential         // A secret unless it is a count.
	password           // A secret, however plain.
)

// classify judges a name by its last words, so that DB_PASSWORD and apiKey name
// secrets, and password_file, key_env and max_tokens do not.
func classify(name string) secrecy {
	name = strings.TrimRight(name, "0123456789_")
	rest, last := cutLastWord(name)
	_, before := cutLastWord(rest)
	variable := rest != "" && !some(name, isLower)
	switch last {
	case "passwd", "passphrase", "passcode":
		return password
	case "pass", "pwd", "pw":
		if variable || before == "db" || before == "smtp" || before == "user" || last == "pwd" && name != "PWD" {
			return password
		}
	case "secret", "secrets", "credential", "credentials", "authorization", "cookie",
		"apikey", "authtoken", "accesstoken", "secretkey":
		return credential
	case "token":
		return classifyToken(before)
	case "key":
		return classifyKey(before, variable)
	case "base":
		if before == "key" {
			return classify(rest)
		}
	case "auth", "sig", "signature":
		if last == "auth" || before == "amz" || name == "sig" {
			return doubtful
		}
	}
	if strings.HasSuffix(last, "password") {
		return password
	}
	return public
}

func classifyToken(kind string) secrecy {
	switch kind {
	case "max", "per", "first", "last", "next", "prev", "page", "continuation", "stop", "start", "end",
		"bos", "eos", "pad", "unk", "sep", "cls", "mask", "input", "output", "unexpected":
		return public
	}
	return credential
}

func classifyKey(kind string, variable bool) secrecy {
	switch kind {
	case "api", "secret", "private", "access", "account", "auth", "client", "master", "signing",
		"encryption", "license", "subscription":
		return credential
	case "public", "primary", "foreign", "cache", "sort", "partition", "idempotency":
		return public
	}
	if variable {
		return doubtful
	}
	return public
}

// cutLastWord splits off the last word of a snake_case, kebab-case, dotted or
// camelCase name, and returns it in lower case.
func cutLastWord(name string) (rest, word string) {
	start := skipBack(name, len(name), isLower)
	if start == len(name) {
		start = skipBack(name, start, isUpper)
	} else if isUpper(at(name, start-1)) {
		start--
	}
	return strings.TrimRight(name[:start], "_-. "), strings.ToLower(name[start:])
}

// hides reports whether value is a secret under a name of this secrecy.
func (level secrecy) hides(value string) bool {
	switch {
	case level == public || value == "":
		return false
	case len(value) > maxHarmless:
		return true
	case isReference(value) || isStatus(value):
		return false
	case level == doubtful:
		return some(value, isDigit) && (looksRandom(value) || len(value) >= 2*minKey)
	}
	return level == password || !isSmallNumber(value)
}

func isSmallNumber(value string) bool {
	if digits, ok := strings.CutPrefix(value, "0x"); ok {
		return len(digits) <= 8 && all(digits, isHex)
	}
	return len(value) <= 9 && all(value, func(c byte) bool { return isDigit(c) || isJoiner(c) })
}

// maxHarmless is the length above which a value under a secret's name is masked unread.
const maxHarmless = 128

// isReference reports whether value only says where a secret is, or that one was here.
func isReference(value string) bool {
	first, last := at(value, 0), at(value, len(value)-1)
	return prefixLen(value, Mask[:len(Mask)-1], "${", "$(", "{{", "env:", "keychain:") > 0 ||
		first == '<' && last == '>' || first == '{' && last == '}' ||
		first == '%' && len(value) == 2 ||
		first == '$' && isUpper(at(value, 1)) && !some(value, isLower) && all(value[1:], isWord) ||
		strings.Trim(value, "*.…") == ""
}

// isStatus reports whether value is a word about a secret, such as a type or a state.
func isStatus(value string) bool {
	switch strings.ToLower(value) {
	case "true", "false", "yes", "no", "on", "off", "null", "nil", "none", "undefined", "string", "str",
		"set", "unset", "empty", "missing", "present", "required", "optional", "invalid", "expired", "ok":
		return true
	}
	return false
}
