package redact

import "strings"

// login is how a program takes a password on its command line. The flags are too
// short to mean anything without the program: to mkdir, -p is no password.
type login struct {
	flags []string
	// joined and apart say whether the value may touch its flag, and follow it.
	joined, apart bool
	// pair means that the value is user:password.
	pair bool
}

var (
	curlLogin  = &login{flags: []string{"-u", "-U", "-su", "--user", "--proxy-user"}, joined: true, apart: true, pair: true}
	mysqlLogin = &login{flags: []string{"-p"}, joined: true}
	plainLogin = &login{flags: []string{"-p"}, apart: true}
	redisLogin = &login{flags: []string{"-a", "--pass"}, apart: true}
	mssqlLogin = &login{flags: []string{"-P"}, joined: true, apart: true}
)

// loginOf returns nil unless the word starts a command that takes a password.
func loginOf(word string) *login {
	switch word {
	case "curl", "curl.exe":
		return curlLogin
	case "mysql", "mysqldump", "mysqladmin", "mysqlimport", "mysqlcheck", "mariadb", "mariadb-dump", "mariadb-admin":
		return mysqlLogin
	case "sshpass", "mongo", "mongosh", "mongodump", "mongorestore", "login": // As in docker login.
		return plainLogin
	case "redis-cli", "valkey-cli":
		return redisLogin
	case "sqlcmd":
		return mssqlLogin
	}
	return nil
}

// valueAt returns where the value starts if s starts with one of the flags, or 0.
func (l *login) valueAt(s string) int {
	if l == nil {
		return 0
	}
	switch n := prefixLen(s, l.flags...); {
	case n == 0:
	case at(s, n) == ' ' && l.apart && at(s, n+1) != '-':
		return n + 1
	case at(s, n) > ' ' && l.joined && s[1] != '-':
		return n
	}
	return 0
}

// loginValue masks the value at i, which follows a flag of the current command's login.
func (sc *scanner) loginValue(i int) int {
	s, pair := sc.s, sc.login.pair
	var start, end int
	if quoteLen(s, i) > 0 {
		start, end = quotedSpan(s, i)
	} else {
		start, end = i, bareEnd(s, i)
	}
	user, secret, _ := strings.Cut(s[start:end], ":")
	switch {
	case !pair:
		sc.login = nil // A later -p is another program's, as in sshpass -p x ssh -p 22.
	case secret == "" && looksRandom(user): // Some services take their key as the user.
		end = start + len(user)
	default:
		start = end - len(secret)
	}
	if value := s[start:end]; password.hides(value) && !isPortMapping(value) {
		sc.found(start, end)
	}
	return end
}

// isPortMapping knows the value in docker run --name mysql -p3306:3306.
func isPortMapping(value string) bool {
	return strings.Contains(value, ":") && all(value, func(c byte) bool { return isDigit(c) || c == ':' || c == '.' })
}

// endsCommand reports whether a shell command ends at i: at an operator that
// stands alone, or at a line's end that no backslash continues.
func endsCommand(s string, i int) bool {
	if endsLine(s, i) {
		return at(s, i-1) != '\\' && at(s, i-1) != '\r' && !strings.HasSuffix(s[:i], `\r`)
	}
	return oneOf(s[i], "|&;") && at(s, i-1) == ' '
}

// dsn masks the password before the @ at i, in user:password@tcp(host)/database.
func (sc *scanner) dsn(i int) {
	if prefixLen(sc.s[i:], "@tcp(", "@unix(") == 0 {
		return
	}
	near := sc.s[max(sc.lastDSN, i-maxHarmless):i]
	sc.lastDSN = i
	account := near[skipBack(near, len(near), func(c byte) bool { return c > ' ' && !isQuote(c) }):]
	if _, secret, _ := strings.Cut(account, ":"); !strings.HasPrefix(secret, "//") && password.hides(secret) {
		sc.found(i-len(secret), i)
	}
}
