package launcher

import (
	"strings"
	"testing"
)

func TestBatchArgumentsStayArguments(t *testing.T) {
	for arg, want := range map[string]string{
		``:          `""`,
		`a & calc`:  `"a & calc"`,
		`" & calc`:  `""" & calc"`,
		`\" | calc`: `"\\"" | calc"`,
		`C:\dir\`:   `"C:\dir\\"`,
		`%PATH%`:    `"%%cd:~,%PATH%%cd:~,%"`,
	} {
		want = `cmd.exe /d /v:off /e:on /s /c ""C:\a b\x.cmd" ` + want + `"`
		if got, err := batchLine(`C:\a b\x.cmd`, []string{arg}); got != want || err != nil {
			t.Errorf("batchLine(%q) = %s, %v; want %s", arg, got, err, want)
		}
	}
	if _, err := batchLine("x.cmd", []string{"ok", "a\ncalc"}); err == nil || !strings.Contains(err.Error(), "argument 2") {
		t.Errorf("a line break gave %v, want an error that names argument 2", err)
	}
}
