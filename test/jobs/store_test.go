package jobs

import (
	"encoding/binary"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

const storeFile = ".llm-kit/state/store.db"

func TestStoreThatIsNotOursIsLeftAlone(t *testing.T) {
	t.Parallel()
	p, server := project(t, modelserver.Say("{}"))
	p.Write("jobs.yaml", manyJobs(1, "", "schema: {type: object}"))
	p.Run("jobs", "run", "jobs.yaml").Exits(0)
	withHeaderField := func(offset int, value uint32) string {
		db := []byte(p.Read(storeFile))
		binary.BigEndian.PutUint32(db[offset:], value)
		return string(db)
	}
	const userVersion, applicationID = 60, 68
	for content, want := range map[string]string{
		"some notes\n":                    "not an llm-kit store",
		withHeaderField(applicationID, 0): "not an llm-kit store",
		withHeaderField(userVersion, 999): "newer llm-kit",
	} {
		p.Write("other.db", content)
		p.Run("jobs", "run", "jobs.yaml", "--store", "other.db").Exits(3, "other.db", want)
		if p.Read("other.db") != content || server.Count() != 1 {
			t.Errorf("%s: the file was changed, or a call was made", want)
		}
	}
}

func TestStoreIsPrivateAndIgnoredByGit(t *testing.T) {
	t.Parallel()
	p, _ := project(t, modelserver.Say("{}"))
	p.Write("jobs.yaml", manyJobs(1, "", "schema: {type: object}"))
	p.Run("jobs", "run", "jobs.yaml").Exits(0)
	if info, err := os.Stat(p.Path(storeFile)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the store is %v, %v", info, err)
	}
	for _, args := range [][]string{{"init", "-q"}, {"check-ignore", "-q", storeFile}} {
		git := exec.CommandContext(t.Context(), "git", args...)
		git.Dir, git.Env = p.Dir, p.Env
		if out, err := git.CombinedOutput(); err != nil {
			t.Errorf("git %v: %v %s", args, err, out)
		}
	}
}
