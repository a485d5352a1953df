// Package agent tests the agent with real stores, processes and servers.
package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// roleVariable makes this binary one of the programs that the tests start.
const roleVariable = "AGENT_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "victim":
		victim(os.Args[1], os.Args[2], os.Args[3])
	case "server":
		toolServer(os.Args[1], os.Args[2:])
	default:
		testenv.Main(m, "llm-kit")
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text any, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(fmt.Sprint(text), want) {
			t.Errorf("%.1500q lacks %q", fmt.Sprint(text), want)
		}
	}
}

// open connects to the store in dir, as a new process would.
func open(t *testing.T, dir string) *sqlite.Store {
	t.Helper()
	db := must(sqlite.Open(t.Context(), filepath.Join(dir, "store.db")))(t)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func tool(name string, run func(context.Context) (string, error)) agent.Tool {
	return agent.NewTool(name, "", func(ctx context.Context, _ struct{}) (string, error) { return run(ctx) })
}

func results(messages []*llm.Message) (all []string) {
	for _, m := range messages {
		for _, p := range m.Parts {
			if p.Result != nil {
				all = append(all, p.Result.Content)
			}
		}
	}
	return all
}
