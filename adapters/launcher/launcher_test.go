package launcher

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTailKeepsTheEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		limit := 1 + random.IntN(40)
		tail, all := newTail(limit), ""
		for range random.IntN(8) {
			chunk := make([]byte, random.IntN(60))
			for i := range chunk {
				chunk[i] = byte('a' + random.IntN(26))
			}
			_, _ = tail.Write(chunk)
			all += string(chunk)
		}
		if got := tail.output(); got.Text != all[max(0, len(all)-limit):] || got.Truncated != (len(all) > limit) {
			t.Fatalf("the last %d of %q = %+v", limit, all, got)
		}
	}
}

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
