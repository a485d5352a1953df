// Package testenv gives tests and benchmarks the real things that they run
// against, and keeps those things away from the network and the user's logins.
//
// A suite that starts the built commands or an outside program begins with
//
//	func TestMain(m *testing.M) { testenv.Main(m, "llm-kit") }
//
// and then asks for what it needs with [Binary], [Program], [Llama] or [Docker].
package testenv

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"
)

// Main is the body of a TestMain. It builds the named commands of apps/cmd for
// [Binary], runs the tests under [Isolate], and exits. Where the system has no
// namespaces the tests still run, and those that ask for a [Program] skip.
func Main(m *testing.M, commands ...string) {
	log.SetFlags(0)
	for _, name := range commands {
		path, err := Build(name)
		if err != nil {
			log.Fatal(err)
		}
		binaries[name] = path
	}
	errNotIsolated = Isolate()

	// The go command cannot see that a result depends on another program, so it
	// would replay a pass after that program changed. Without a log it caches nothing.
	flag.Parse()
	if err := flag.Set("test.testlogfile", ""); err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	if err := stopSharedEngine(); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

// errNotIsolated is why outside programs may not run in this process.
var errNotIsolated = errors.New("TestMain does not call testenv.Main")

// Need returns the value of the variable that names a service. If it is unset
// the test skips, or fails under LLM_KIT_TEST_REQUIRE=1.
func Need(t testing.TB, envVar, what string) string {
	t.Helper()
	value := os.Getenv(envVar)
	if value == "" {
		missing(t, fmt.Sprintf("needs %s: set %s (see docs/development.md)", what, envVar))
	}
	return value
}

// Program is [Need] for an outside program, which may run only in isolation.
// It also skips under -short, so that the race detector's pass leaves it out.
func Program(t testing.TB, envVar, what string) string {
	t.Helper()
	if testing.Short() {
		t.Skipf("-short leaves out %s", what)
	}
	path := Need(t, envVar, what)
	if errNotIsolated != nil {
		missing(t, fmt.Sprintf("needs isolation to run %s: %v", what, errNotIsolated))
	}
	return path
}

func missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("LLM_KIT_TEST_REQUIRE") == "1" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Shared returns the path of rel in the directory "shared" beside the checkout.
// That data is not part of the project, so the test skips if it is absent, even
// under LLM_KIT_TEST_REQUIRE=1.
func Shared(t testing.TB, rel string) string {
	t.Helper()
	root, err := Root()
	if err != nil {
		t.Fatal(err)
	}
	shared := sharedDir(root)
	if _, err := os.Stat(shared); err != nil {
		t.Skipf("needs %s from ../shared: %v", rel, err)
	}
	path := filepath.Join(shared, rel)
	// A misspelt name must not turn into a test that always skips.
	if _, err := os.Stat(path); err != nil {
		t.Fatal(err)
	}
	return path
}

func sharedDir(root string) string { return filepath.Join(root, "..", "shared") }
