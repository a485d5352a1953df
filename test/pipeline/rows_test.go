package pipeline

import (
	"strings"
	"testing"
)

func TestARowPastTheLimitIsRefusedBeforeAnyCall(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads ten million rows")
	}
	r := newRig(t, strings.Replace(triage, "key: id\n", "", 1), classify)
	r.Write("in.csv", "text\n"+strings.Repeat("x\n", 10_000_001))
	r.do("run").Exits(3, "in.csv", "10000000 rows", "split it")
	r.calls(0)
}
