package jobs

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	const jobs, parallel = 100, 4
	disk := t.TempDir()
	if !testenv.Restarted() || syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m") != nil {
		t.Skip("needs to mount a small file system, in a namespace of its own")
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, 0) })
	p, server := project(t, modelserver.Say(`"`+strings.Repeat("x", 5000)+`"`))
	p.Env = append(p.Env, "LLM_KIT_STORE="+disk+"/store.db")
	p.Write("jobs.yaml", manyJobs(jobs, fmt.Sprint("max_parallel: ", parallel), "schema: {type: string}"))

	p.Run("jobs", "run", "jobs.yaml", "--run-id", "r").Exits(3, "full", "llm-kit jobs resume r")
	if calls := server.Count(); calls == 0 || calls >= jobs {
		t.Fatalf("the disk was full after %d calls", calls)
	}
	if err := syscall.Mount("", disk, "", syscall.MS_REMOUNT, "size=64m"); err != nil {
		t.Fatal(err)
	}
	if p.Run("jobs", "resume", "r").Exits(0); server.Count() > jobs+parallel {
		t.Errorf("%d calls for %d jobs", server.Count(), jobs)
	}
	eventsOf(t, p, "r")
}
