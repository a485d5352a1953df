package stored

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

type pruned struct {
	Deleted, Kept []struct{ ID, Kind, Note string }
}

func reportOf(result clitest.Result) (p pruned) {
	result.JSON(&p)
	return p
}

// pruneAll prunes whatever has ended.
func (s *site) pruneAll(flags ...string) pruned {
	s.t.Helper()
	return reportOf(s.Run(append([]string{"runs", "prune", "--older-than", "1ms"}, flags...)...).Exits(0))
}

// books returns all that is reported of spend.
func (s *site) books() string {
	return s.Run("usage", "--days", "10000").Exits(0).Stdout + s.Run("frontdoor", "keys", "list").Exits(0).Stdout
}

// holds reports whether text is anywhere in the store's files, or in a dump of it.
func (s *site) holds(text string) bool {
	if s.database != "" {
		return strings.Contains(s.tool("pg_dump", s.database), hex.EncodeToString([]byte(text)))
	}
	files, err := filepath.Glob(s.Path(".llm-kit/state/store.db*"))
	ok(s.t, err)
	return slices.ContainsFunc(files, func(name string) bool {
		data, _ := os.ReadFile(name) // One is a directory.
		return bytes.Contains(data, []byte(text))
	})
}

func (s *site) worktrees() int { return strings.Count(s.tool("git", "worktree", "list"), "\n") - 1 }

func TestPruningKeepsWhatIsUnfinishedAndAllSpend(t *testing.T) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			// Paused here and now, since an archive's dates may lie in this machine's future.
			s := newSite(t, kind)
			s.pause()
			s.endLeases()
			equal(t, "recent runs", fmt.Sprint(reportOf(s.Run("runs", "prune", "--older-than", "1d").Exits(0))), "{[] []}")
			books, early := s.books(), s.pruneAll()
			equal(t, "deleted and kept while paused", [2]int{len(early.Deleted), len(early.Kept)}, [2]int{2, 9})
			s.Run("runs", "delete", "jobs").Exits(1, "llm-kit runs cancel jobs")
			equal(t, "books", s.books(), books)
			s.finish()

			late, err := filepath.Glob(siteDir + "/home/.local/share/llm-kit/workspaces/late/worktree-????????")
			ok(t, err)
			ok(t, os.WriteFile(late[0]+"/notes.txt", []byte("unsaved"), 0o600))
			books, branches := s.books(), s.tool("git", "branch", "--verbose", "--format=%(refname) %(objectname)")
			texts := []string{"[[first]]", "[[code-a]]", "[[early]]", "todo-last", "[[sent-1]]"}
			s.Run("runs", "delete", "jobs", "nonesuch").Exits(3, "nonesuch: no such run")
			planned := s.pruneAll("--dry-run")
			equal(t, "runs and worktrees after a dry run", [2]int{len(s.runs()), s.worktrees()}, [2]int{9, 4})
			equal(t, "all texts are stored", slices.ContainsFunc(texts, func(text string) bool { return !s.holds(text) }), false)

			done := s.pruneAll()
			equal(t, "the dry run's report", fmt.Sprint(planned), fmt.Sprint(done))
			if len(done.Kept) != 1 || done.Kept[0].ID != "late" || !strings.Contains(done.Kept[0].Note, "notes.txt") {
				t.Errorf("kept %+v", done.Kept)
			}
			equal(t, "runs and worktrees", [2]int{len(s.runs()), s.worktrees()}, [2]int{1, 1})
			s.Run("runs", "delete", "late", "--force").Exits(0)
			equal(t, "runs and worktrees after --force", [2]int{len(s.runs()), s.worktrees()}, [2]int{0, 0})
			for _, text := range texts {
				equal(t, "the store holds "+text, s.holds(text), false)
			}
			equal(t, "books", s.books(), books)
			equal(t, "branches", s.tool("git", "branch", "--verbose", "--format=%(refname) %(objectname)"), branches)
			s.Read(".agent-kit/runtime/runs/late/run.json")

			ok(t, os.Remove(s.Path("row-out.csv")))
			s.Run("pipeline", "run", "row.yaml").Exits(0)
			equal(t, "an output written anew", s.Read("row-out.csv"), editedRows())
			defer s.door()()
			equal(t, "past a key's cap", s.knock("app", "door", mostOfTheCap), http.StatusPaymentRequired)
			s.wantCalls()
		})
	}
}

func TestDeletingATrialDoesNotRenewAPipelinesCap(t *testing.T) {
	s := newSite(t, "sqlite")
	furnish(s)
	writePipeline(s, "row", 9, "models: m, concurrency: 1, budget: 0.0006")
	s.Run("pipeline", "plan", "row.yaml", "--sample", "1").Exits(0)
	s.crashAt("row-1", "pipeline", "run", "row.yaml")
	paused := s.runs()
	s.Run("runs", "delete", paused[1].ID).Exits(0)
	s.Run("pipeline", "run", "row.yaml").Exits(4)
	if runs := s.runs(); len(runs) != 1 || runs[0].ID != paused[0].ID {
		t.Errorf("the runs were %+v, and are %+v", paused, runs)
	}
}

func TestADeletedSessionStartsAfresh(t *testing.T) {
	s := newSite(t, "sqlite")
	furnish(s)
	s.Write("llm_config.yaml", "{model: m, plugins: [todo]}")
	s.Run("chat", "--session", "s", "[[todo-a]]").Exits(0)
	s.setHang("busy")
	p := s.Start("chat", "--session", "s", "[[busy]]")
	clitest.Eventually(t, "its turn is under way", s.isHanging)
	s.Run("runs", "delete", "s").Exits(1, "another process")
	p.Crash()
	equal(t, "kept by age", len(s.pruneAll().Kept), 1)
	s.Run("runs", "prune", "--older-than", "30").Exits(2, "30d")
	s.Run("runs", "delete", "s").Exits(0)
	equal(t, "answer", s.Run("chat", "--session", "s", "[[todo-b]]").Exits(0).Stdout, `{"id":1,"text":"todo-b","done":false}`+"\n")
}
