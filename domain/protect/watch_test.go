package protect

import (
	"strings"
	"testing"
)

func TestWatchAllowsOnlyAGeneratedMakefile(t *testing.T) {
	for _, test := range []struct {
		had, writes string
		refused     bool
	}{{"configure", "Makefile", false}, {"Makefile", "Makefile", true}, {"Makefile", "GNUmakefile", true}} {
		files := map[string]string{test.had: "old"}
		read := func(name string) ([]byte, bool) { return []byte(files[name]), files[name] != "" }
		tampered := Rules{Runs: Runs([]string{"make", "check"}, ".", read)}.Watch([]string{test.had}, read)
		files[test.writes] = "new"
		if got := tampered(); strings.Contains(got, test.writes) != test.refused {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
