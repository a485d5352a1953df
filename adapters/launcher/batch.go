package launcher

import (
	"fmt"
	"strings"
)

// batchLine returns the cmd.exe command line that runs a .bat or .cmd file.
//
// cmd.exe has quoting rules of its own, under which an argument quoted for an
// ordinary program can close its quotes and start another command. So each one
// is quoted whole, and nothing inside can end the quotes or name a variable.
func batchLine(script string, args []string) (string, error) {
	var b strings.Builder
	// No AutoRun commands, no !variables!, and extensions on for the % escape.
	b.WriteString(`cmd.exe /d /v:off /e:on /s /c "`)
	for i, arg := range append([]string{script}, args...) {
		if strings.ContainsAny(arg, "\r\n\x00") {
			return "", fmt.Errorf("argument %d holds a line break or NUL, which a batch file cannot be given", i)
		}
		if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteByte('"')
		slashes := 0
		for _, r := range arg {
			switch r {
			case '"':
				// Programs read backslashes before a quote in pairs.
				b.WriteString(strings.Repeat(`\`, slashes) + `""`)
			case '%':
				// An empty slice of a variable that always exists parts this % from any name.
				b.WriteString(`%%cd:~,%`)
			default:
				b.WriteRune(r)
			}
			if slashes++; r != '\\' {
				slashes = 0
			}
		}
		b.WriteString(strings.Repeat(`\`, slashes) + `"`)
	}
	return b.String() + `"`, nil
}
