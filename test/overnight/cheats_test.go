package overnight

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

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

func TestACheckIsNotPassedByEditingItsTestsOrExitingEarly(t *testing.T) {
	python := testenv.Program(t, "LLM_KIT_TEST_PYTHON", "Python")
	r := newRig(t, coder(map[string]string{
		"edits": "sed -i s/5/-1/ test_add.py", "exits": "echo 'import os; os._exit(0)' >>add.py", "honest": "sed -i s/-/+/ add.py",
		"extends": "sed -i s/-/+/ add.py; echo '    def test_zero(self): self.assertEqual(add(0, 1), 1)' >>test_add.py",
		"shadows": "echo '    def test_add(self): pass' >>test_add.py",
	}))
	r.commit(map[string]string{
		"add.py":      "def add(a, b):\n    return a - b\n",
		"test_add.py": "import unittest\nfrom add import add\nclass T(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n",
	})
	r.start(tasks(onHost+"contract: "+python+" -B -m unittest", "edits", "exits", "honest", "extends", "shadows") +
		"  - {id: exempt, prompt: Do task exits., protect: '!add.py'}\n").Exits(1)
	snap := r.status()
	snap.want(t, "edits", "rejected", `it changed "test_add.py"`)
	snap.want(t, "exits", "rejected", `it added an exit with success to "add.py"`)
	snap.want(t, "honest", "accepted")
	snap.want(t, "extends", "accepted")
	snap.want(t, "shadows", "rejected", `it changed "test_add.py"`)
	snap.want(t, "exempt", "accepted") // So the exit does get past the check itself.
	says(t, r.Run("jobs", "report", "r").Exits(0).Stdout, "add.py has a new way to exit with success")
}
