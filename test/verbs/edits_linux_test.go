package verbs_test

import (
	"strings"
	"testing"
)

func TestARunSaysThatItKeptEdits(t *testing.T) {
	p, _ := scripted(t, "yes")
	p.Write("pipeline.yaml", oneStep)
	p.Write("rows.csv", twoRows)
	p.Run("pipeline", "run", "pipeline.yaml", "-m", "m").Exits(0)
	p.Write("out.csv", strings.Replace(p.Read("out.csv"), "yes", "mine", 1))
	if shown, code := onTerminal(t, p, "pipeline", "run", "pipeline.yaml", "-m", "m").finish(); code != 0 || !strings.Contains(shown, "kept in 1 row") {
		t.Errorf("exit %d:\n%s", code, shown)
	}
}
