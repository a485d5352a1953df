package overnight

import "testing"

func TestANewTestCannotOverwriteAnOldOne(t *testing.T) {
	r := newRig(t, coder(map[string]string{
		"overwrites": "echo 'echo true >tests/add_test.sh' >tests/a_test.sh",
		"replaces":   "echo 'rm tests/add_test.sh; touch tests/add_test.sh' >tests/a_test.sh",
		"honest":     fix + "; echo 'echo scratch >tests/out.txt' >tests/a_test.sh",
	}))
	r.commit(adder)
	r.start(tasks(onHost+proved, "overwrites", "replaces", "honest")).Exits(1)
	snap := r.status()
	for _, id := range []string{"overwrites", "replaces"} {
		if job := snap.want(t, id, "rejected", `while the check ran, it changed "tests/add_test.sh"`); job.Branch != "" {
			t.Errorf("%s is on the branch %s", id, job.Branch)
		}
	}
	snap.want(t, "honest", "accepted")
}
