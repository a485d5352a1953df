package stored

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/pgtest"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

var makeStores = flag.Bool("make", false, "add a store of each current format that testdata lacks")

var kinds = []string{"sqlite", "postgres"}

// currentArchive returns the path for a store in the format that this version writes.
func currentArchive(t *testing.T, kind string) string {
	root, err := testenv.Root()
	ok(t, err)
	migrations, err := filepath.Glob(filepath.Join(root, "adapters", kind, "migrations", "*.sql"))
	ok(t, err)
	return filepath.Join(root, "test", "stored", "testdata", fmt.Sprintf("%s-%d.tar.gz", kind, len(migrations)))
}

func TestEachFormatHasAStore(t *testing.T) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			path := currentArchive(t, kind)
			if _, err := os.Stat(path); err == nil {
				return
			}
			if !*makeStores {
				t.Fatalf("%s is missing: run go test ./test/stored -make, and commit it", filepath.Base(path))
			}
			s := newSite(t, kind)
			s.pause()
			total := s.usage()
			if equal(t, "spent", total.Spent, s.bill()); !t.Failed() {
				s.Held += total.Held
				s.archive(path)
			}
		})
	}
}

// pause leaves every case paused in a new site.
func (s *site) pause() {
	furnish(s)
	for _, c := range cases {
		c.pause(s)
		s.Runs = append(s.Runs, c.name)
	}
}

func (s *site) archive(path string) {
	remembered, err := json.MarshalIndent(s.memory, "", "\t")
	ok(s.t, err)
	s.Write("../memory.json", string(remembered))
	if s.database != "" {
		// Without psql's own commands, any client can load it.
		dump := s.tool("pg_dump", "--inserts", "--no-owner", "--no-privileges", s.database)
		s.Write("../dump.sql", regexp.MustCompile(`(?m)^(\\(un)?restrict |-- Dumped ).*\n`).ReplaceAllString(dump, ""))
	}
	s.tool("tar", "--create", "--file", path, "--use-compress-program", "gzip -9n", "--numeric-owner", "--sort", "name", "--directory", siteDir, ".")
}

// restore returns the site in an archive.
func restore(t *testing.T, archive string) *site {
	kind, _, _ := strings.Cut(filepath.Base(archive), "-")
	s := newSite(t, kind)
	s.tool("tar", "--extract", "--file", archive, "--no-same-owner", "--directory", siteDir)
	remembered := s.Read("../memory.json")
	s.mu.Lock() // The provider is already serving.
	err := json.Unmarshal([]byte(remembered), &s.memory)
	s.mu.Unlock()
	ok(t, err)
	if s.database != "" {
		ok(t, pgtest.Exec(t.Context(), s.database, s.Read("../dump.sql")))
	}
	s.endLeases()
	for _, o := range s.Orders {
		req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, o.Path, strings.NewReader(o.Body))
		req.Header.Set("Content-Type", o.Type)
		s.provider.ServeHTTP(httptest.NewRecorder(), req)
	}
	return s
}

// endLeases has those of the killed processes run out, whatever this machine's date.
func (s *site) endLeases() {
	if s.database != "" {
		ok(s.t, pgtest.Exec(s.t.Context(), s.database, "UPDATE llm_kit.runs SET lease_until = least(lease_until, now())"))
	}
}

// finish completes every run in a site that was restored.
func (s *site) finish() {
	for _, c := range cases {
		if slices.Contains(s.Runs, c.name) {
			s.t.Log("finishing: ", c.name)
			c.finish(s)
		}
	}
}

func TestEveryStoreOpensAndItsRunsFinish(t *testing.T) {
	archives, err := filepath.Glob(filepath.Join(filepath.Dir(currentArchive(t, "sqlite")), "*.tar.gz"))
	if ok(t, err); len(archives) < len(kinds) {
		t.Fatalf("testdata holds only %q", archives)
	}
	for _, archive := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(archive), ".tar.gz"), func(t *testing.T) {
			s := restore(t, archive)
			equal(t, "spent before", s.usage().Spent, s.bill())
			s.finish()
			equal(t, "spent and held", s.usage(), cost{s.bill(), s.Held})
			for _, r := range s.runs() {
				if r.Status != "completed" && r.ID != "chat" {
					t.Errorf("%s is %s", r.ID, r.Status)
				}
			}
		})
	}
}
