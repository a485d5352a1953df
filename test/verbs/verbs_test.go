// Package verbs_test runs the verbs about models, keys and consent on the built binary.
package verbs_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, "llm-kit") }

const (
	goodKey  = "dummy-good-0123456789"
	brokeKey = "dummy-broke-0123456789"
	badKey   = "dummy-bad-0123456789"
)

// newUser returns a project whose user's files are in its "config/llm-kit". Its
// PATH and its session bus lead nowhere, so that no CLI or keychain is found.
func newUser(t *testing.T, env ...string) *clitest.Project {
	t.Helper()
	p := clitest.New(t)
	p.Env = append(p.Env, "XDG_CONFIG_HOME="+p.Path("config"), "PATH="+p.Path("bin"), "DBUS_SESSION_BUS_ADDRESS=unix:path="+p.Path("no-bus"))
	p.Env = append(p.Env, env...)
	return p
}

func needsUnix(t *testing.T) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell and file modes")
	}
}

// keyedServer returns the registry entry "acme", of a service that judges keys.
// Like some real ones, it quotes a key that it refuses.
func keyedServer(t *testing.T, keys string) string {
	t.Helper()
	model := &modelserver.Handler{Script: modelserver.Say("ok"), Models: []string{"big", "small"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); key {
		case goodKey:
			model.ServeHTTP(w, r)
		case brokeKey:
			http.Error(w, `{"error":{"message":"no credit"}}`, http.StatusPaymentRequired)
		default:
			http.Error(w, `{"error":{"message":"bad key `+key+`"}}`, http.StatusUnauthorized)
		}
	}))
	t.Cleanup(server.Close)
	return "acme: {base_url: " + server.URL + "/v1, model: small, " + keys + "}"
}

// deadServer returns the root of a server that always fails. A closed port could
// be taken by another test.
func deadServer(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(server.Close)
	return server.URL
}

// at returns the value at a dotted path in a JSON text, as text.
func at(t *testing.T, text, path string) string {
	t.Helper()
	var v any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	for step := range strings.SplitSeq(path, ".") {
		object, _ := v.(map[string]any)
		list, _ := v.([]any)
		next, ok := object[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			next, ok = list[i], true
		}
		if v = next; !ok {
			return "(absent)"
		}
	}
	return fmt.Sprint(v)
}

// want checks "path=value" pairs against a JSON text.
func want(t *testing.T, text string, pairs ...string) {
	t.Helper()
	for _, pair := range pairs {
		path, value, _ := strings.Cut(pair, "=")
		if got := at(t, text, path); got != value {
			t.Errorf("%s = %s, want %s, in %.1500s", path, got, value, text)
		}
	}
}

func wantNoKey(t *testing.T, r clitest.Result) clitest.Result {
	t.Helper()
	if strings.Contains(r.Stdout+r.Stderr, "dummy-") {
		t.Errorf("%q shows a key:\n%s%s", r.Args, r.Stdout, r.Stderr)
	}
	return r
}

func TestVersion(t *testing.T) {
	out := newUser(t).Run("version").Exits(0).Stdout
	want(t, out, "mode=source", "version=<nil>", "tag=<nil>", "go="+runtime.Version())
	if flag := newUser(t).Run("--version").Exits(0).Stdout; flag != out {
		t.Errorf("--version printed %q, and version %q", flag, out)
	}
}
