package codingcli

import (
	"runtime"
	"slices"
	"strings"
)

// Env is an environment, as NAME=value entries. Its methods return copies.
type Env []string

// Lookup returns the value of a variable, and whether it is set.
func (e Env) Lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(e) {
		if n, value := split(entry); n == name {
			return value, true
		}
	}
	return "", false
}

// Get returns the value of a variable, or "".
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Home returns the user's home directory.
func (e Env) Home() string {
	if runtime.GOOS == "windows" {
		return e.Get("USERPROFILE")
	}
	return e.Get("HOME")
}

// With sets variables.
func (e Env) With(entries ...string) Env {
	e = slices.Clone(e)
	for _, entry := range entries {
		name, _ := split(entry)
		e = append(e.without(func(n, _ string) bool { return n == name }), entry)
	}
	return e
}

// Without drops the variables whose names start with any of the prefixes.
func (e Env) Without(prefixes ...string) Env {
	return e.without(func(name, _ string) bool { return hasPrefix(name, prefixes) })
}

// WithoutSecrets drops what looks like a secret, except the CLI's own, whose
// names start with one of the prefixes.
func (e Env) WithoutSecrets(own ...string) Env {
	return e.without(func(name, value string) bool { return isSecret(name, value) && !hasPrefix(name, own) })
}

// Secrets names the variables that look like secrets.
func (e Env) Secrets() []string {
	names := []string{}
	for _, entry := range e {
		if name, value := split(entry); isSecret(name, value) {
			names = append(names, name)
		}
	}
	return names
}

// FirstSet names the first variable that has a value and starts with one of
// the prefixes. It returns "" if there is none.
func (e Env) FirstSet(prefixes ...string) string {
	for _, entry := range e {
		if name, value := split(entry); value != "" && hasPrefix(name, prefixes) {
			return name
		}
	}
	return ""
}

func (e Env) without(drop func(name, value string) bool) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool { return drop(split(entry)) })
}

func split(entry string) (name, value string) {
	name, value, _ = strings.Cut(entry, "=")
	if runtime.GOOS == "windows" {
		name = strings.ToUpper(name)
	}
	return name, value
}

func hasPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
}

// isSecret goes by the name and not by a list of providers, because a registry
// entry may keep its key in any variable. An allow list would lose the settings
// that the project's own build needs.
func isSecret(name, value string) bool {
	name = strings.ToUpper(name)
	if strings.HasPrefix(name, "GIT_CONFIG_KEY_") || strings.HasSuffix(name, "_PROXY") {
		return false // Git and the CLI would stop working without these.
	}
	words := strings.Split(name, "_")
	for _, word := range words {
		switch word = strings.TrimRight(word, "0123456789"); word {
		case "KEY", "KEYS", "PASS", "PW", "PAT", "AUTH", "CREDS", "CREDENTIAL", "CREDENTIALS", "HEADERS", "JWT", "WEBHOOK":
			return true
		case "PWD": // MYSQL_PWD is a password, and PWD itself a directory.
			return len(words) > 1
		}
		if slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) }) {
			return true
		}
	}
	return holdsSecret(value)
}

var secretEndings = []string{
	"APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "COOKIE",
}

// holdsSecret knows an address or a connection string with a credential in it.
// It does not parse the address, since passwords often make one invalid.
func holdsSecret(value string) bool {
	lower := strings.ToLower(value)
	if _, rest, isURL := strings.Cut(lower, "://"); isURL {
		before, _, hasAt := strings.Cut(rest, "@")
		if hasAt && !strings.ContainsAny(before, " ") && (!strings.Contains(before, "/") || strings.Contains(before, ":")) {
			return true
		}
	}
	marks := []string{"password=", "pwd=", "token=", "secret=", "accountkey=", "accesskey=", "apikey=", "api_key=", "@tcp(", "private key-----"}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(lower, mark) })
}
