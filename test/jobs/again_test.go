package jobs

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestAnUnfinishedRunIsNotPaidForTwice(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	p, server := project(t, func(r modelserver.Request) modelserver.Reply {
		return modelserver.Reply{Text: "{}", Hang: r.Prompt == "j2" && !mended.Load()}
	})
	p.Write("jobs.yaml", manyJobs(3, "", "schema: {type: object}"))
	runner := p.Start("jobs", "run", "jobs.yaml", "--run-id", "first")
	clitest.Eventually(t, "the third call is in flight", func() bool { return server.Count() == 3 })
	p.Run("jobs", "run", "jobs.yaml").Exits(3, "is still going", "llm-kit jobs status first")
	runner.Crash()
	mended.Store(true)

	// Neither another way to start it nor a further job makes it other work.
	p.Write("jobs.yaml", manyJobs(4, "", "schema: {type: object}"))
	for _, flags := range []string{"", "--run-id second", "--detach", "--submit", "--model m"} {
		p.Run(strings.Fields("jobs run ./jobs.yaml "+flags)...).Exits(3, "is unfinished", "llm-kit jobs resume first", "llm-kit jobs cancel first", "--again")
	}
	p.Run("jobs", "run", "jobs.yaml", "--run-id", "first").Exits(3, "exists")
	if server.Count() != 3 {
		t.Fatalf("%d calls were made, want the first run's 3", server.Count())
	}

	p.Run("jobs", "resume", "first").Exits(0)
	p.Run("jobs", "run", "jobs.yaml", "--run-id", "second").Exits(0, "Run first already accepted 3 of these jobs")
	detached := p.Run("jobs", "run", "jobs.yaml", "--detach").Exits(0, "Run second already accepted 4 of these jobs")
	p.Run("supervise", "inspect", "--wait", p.Write("handle.json", detached.Stdout)).Exits(0)
}

func TestWaysPastAnUnfinishedRun(t *testing.T) {
	t.Parallel()
	cancel := func(p *clitest.Project) { p.Run("jobs", "cancel", "first").Exits(0) }
	for name, way := range map[string]func(*clitest.Project){
		"again":  func(*clitest.Project) {},
		"cancel": cancel,
		"delete": func(p *clitest.Project) { cancel(p); p.Run("runs", "delete", "first").Exits(0) },
		"other jobs": func(p *clitest.Project) {
			p.Write("jobs.yaml", strings.ReplaceAll(p.Read("jobs.yaml"), "prompt: j", "prompt: k"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := clitest.New(t)
			p.Registry(clitest.Priced("m", modelserver.Start(t, modelserver.Say("{}")).URL, "1", "1"))
			p.Write("jobs.yaml", manyJobs(2, "", "schema: {type: object}"))
			p.Run("jobs", "run", "jobs.yaml", "--run-id", "first", "--budget", "0").Exits(4)
			way(p)
			if r := p.Run("jobs", "run", "jobs.yaml", fmt.Sprint("--again=", name == "again")).Exits(0); strings.Contains(r.Stderr, "first") {
				t.Errorf("it speaks of the earlier run:\n%s", r.Stderr)
			}
		})
	}
}
