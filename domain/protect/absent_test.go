package protect

import (
	"strings"
	"testing"
)

func TestAbsent(t *testing.T) {
	paths := []string{"check.sh", "sub/tests/a.sh"}
	for command, want := range map[string]string{
		"sh tests/b.sh":        "sub/tests/b.sh",
		"./verify.sh":          "sub/verify.sh",
		"python3 test_x.py -v": "sub/test_x.py",
		"sh tests/a.sh":        "",
		"sh ../check.sh":       "",
		"sh ../../check.sh":    "",
		"sh /opt/check.sh":     "",
		"sh tests/new.sh":      "", // It is exempt.
		"python3 hello.py":     "", // It is the work, and no check.
		"pytest test_x.py":     "",
		"go test ./...":        "",
		"bats tests":           "",
	} {
		if got := (Rules{Globs: []string{"!/sub/tests/new.sh"}, Dir: "sub"}).Absent(strings.Fields(command), "sub", paths); got != want {
			t.Errorf("%s lacks %q, want %q", command, got, want)
		}
	}
}
