package jobs

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestQuickstartRunsTwiceWithNoModel(t *testing.T) {
	t.Parallel()
	root, err := testenv.Root()
	if err != nil {
		t.Fatal(err)
	}
	p := clitest.New(t)
	if p.Env, err = testenv.SuiteEnv(t.TempDir()); err != nil { // Its check needs the go command.
		t.Fatal(err)
	}
	for range 2 {
		run := p.Run("jobs", "run", filepath.Join(root, "apps", "examples", "quickstart", "jobs.yaml"))
		snap := snapshotOf(run.Exits(0, "no model is called", "--model"))
		if want := `{"company":"Acme Hosting","total":240.50,"due":"2027-03-15"}`; snap.Counts["accepted"] != 3 || snap.Jobs[0].Answer != want {
			t.Errorf("got %+v", snap.Jobs)
		}
	}
	if _, err := os.Stat(p.Path(storeFile)); err != nil {
		t.Error(err)
	}
}
