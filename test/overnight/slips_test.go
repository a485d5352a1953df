package overnight

import (
	"strings"
	"testing"
)

func TestAModelCannotSupplyAMisspeltCheck(t *testing.T) {
	r := newRig(t, coder(map[string]string{"a": "echo true >tests/ad_test.sh"}))
	r.commit(adder)
	const misspelt = onHost + "prove: true, contract: sh tests/ad_test.sh"
	if r.start(tasks(misspelt, "a")).Exits(3, "tests/ad_test.sh, which is not in commit", `protect: "!/tests/ad_test.sh"`); r.server.Count() != 0 {
		t.Errorf("%d calls were made", r.server.Count())
	}
	r.start(tasks(misspelt+`, protect: "!/tests/ad_test.sh"`, "a")).Exits(0)
}

func TestSlipsInTheDefaultsAreToldOnce(t *testing.T) {
	r := newRig(t, coder(nil))
	r.commit(adder)
	noSandbox := r.start(tasks(isolated+proved, "a", "b")).Exits(3)
	noTools := r.start(tasks(strings.Replace(onHost, "tools: workspace, ", "", 1)+proved, "a", "b")).Exits(1)
	if strings.Count(noSandbox.Stderr, "so say where") != 1 || strings.Count(noTools.Stderr, "unless its job has tools: workspace") != 1 {
		t.Errorf("with no sandbox:\n%s\nwith no tools:\n%s", noSandbox.Stderr, noTools.Stderr)
	}
}

func TestTheStarterFixesABugOnceItIsFilledIn(t *testing.T) {
	r := newRig(t, coder(map[string]string{"a": fix}))
	r.commit(adder)
	r.Run("init", "--jobs").Exits(0)
	run := []string{"jobs", "run", "jobs.yaml", "--model", "m", "--run-id", "r"}
	r.Run(run...).Exits(3, "prompt")
	r.Write("jobs.yaml", strings.NewReplacer(`prompt: ""`, "prompt: Do task a.", "go test ./...", "sh check.sh").Replace(r.Read("jobs.yaml")))
	r.Run(run...).Exits(3, "start Docker, or set DOCKER_HOST", "sandbox: host")
	r.Write("jobs.yaml", strings.Replace(r.Read("jobs.yaml"), `{image: "golang:1.26"}`, "host", 1))
	r.Run(run...).Exits(0)
	says(t, r.Git("show", "llm-kit/r/first-fix:add.sh"), "$1 + $2")
}
