// Package overnight tests jobs that wait, depend on each other or change code.
package overnight

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit") }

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
