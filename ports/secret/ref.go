package secret

import (
	"errors"
	"strings"
)

// Source is where a credential is kept.
type Source string

// The sources.
const (
	Env      Source = "env"      // An environment variable.
	Keychain Source = "keychain" // An account in a [Store].
)

// Ref says where a credential is, without holding it.
type Ref struct {
	Source Source
	Name   string
}

const (
	upper   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lower   = "abcdefghijklmnopqrstuvwxyz"
	digits  = "0123456789"
	maxName = 128
)

// ParseRef reads "env:NAME" or "keychain:account". Its errors never quote s,
// because the commonest mistake is to give the key itself.
func ParseRef(s string) (Ref, error) {
	source, name, _ := strings.Cut(s, ":")
	switch Source(source) {
	case Env:
		if !madeOf(name, upper+"_", digits) {
			return Ref{}, errors.New("env: takes the name of a variable, not its value: 1 to 128 capitals, digits and underscores, as in env:OPENAI_API_KEY")
		}
	case Keychain:
		if err := CheckAccount(name); err != nil {
			return Ref{}, err
		}
	default:
		return Ref{}, errors.New("a credential is given as env:NAME or keychain:account, never as the key itself")
	}
	return Ref{Source(source), name}, nil
}

// String returns the form that [ParseRef] reads.
func (r Ref) String() string { return string(r.Source) + ":" + r.Name }

// CheckAccount refuses a name that some system's keychain could misread.
func CheckAccount(name string) error {
	if !madeOf(name, upper+lower+digits+"_", ".-@/:+") {
		return errors.New("a keychain account is 1 to 128 letters, digits and _.-@/:+, starting with a letter, digit or _, as in keychain:openai")
	}
	return nil
}

func madeOf(name, anywhere, afterFirst string) bool {
	return name != "" && len(name) <= maxName && strings.Contains(anywhere, name[:1]) &&
		strings.Trim(name, anywhere+afterFirst) == ""
}
