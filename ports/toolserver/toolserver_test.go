package toolserver_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/secret"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

func TestCheck(t *testing.T) {
	remote := func(url string, hosts ...string) toolserver.Server {
		return toolserver.Server{Name: "s", HTTP: &toolserver.HTTP{URL: url, AllowedHosts: hosts}}
	}
	local := func(s toolserver.Stdio) toolserver.Server { return toolserver.Server{Name: "s", Stdio: &s} }
	for _, c := range []struct {
		server toolserver.Server
		want   string
	}{
		{remote("https://Tools.example/mcp?token=hunter2", "tools.example"), ""},
		{remote("http://localhost:8/mcp", "localhost"), ""},
		{remote("http://127.0.0.1:8/mcp", "127.0.0.1"), ""},
		{remote("http://[::1]:8/mcp", "[::1]"), ""},
		{remote("http://tools.example/?hunter2", "tools.example"), "must be HTTPS"},
		{remote("http://localhost.example/", "localhost.example"), "must be HTTPS"},
		{remote("https://tools.example/"), "not among its allowed hosts"},
		{remote("https://a.tools.example/", "tools.example", "*.tools.example"), "not among its allowed hosts"},
		{remote("https://me:hunter2@tools.example/", "tools.example"), "no user name"},
		{remote("https://tools.example/#", "tools.example"), "no fragment"},
		{remote("tools.example/hunter2", "tools.example"), "must look like"},
		{remote("https://%hunter2", "tools.example"), "must look like"},
		{local(toolserver.Stdio{Command: "x", AllowHostExecution: true}), ""},
		{local(toolserver.Stdio{Command: "x"}), "host execution is not allowed"},
		{local(toolserver.Stdio{AllowHostExecution: true}), "command is empty"},
		{local(toolserver.Stdio{Command: "x", Env: map[string]string{"A=B": ""}}), "cannot name a variable"},
		{local(toolserver.Stdio{Command: "x", Env: map[string]string{"A": ""}, EnvRefs: map[string]secret.Ref{"A": {}}}), "both a value"},
		{toolserver.Server{Name: "s"}, "either a command or a URL"},
		{toolserver.Server{}, "needs a name"},
	} {
		err := c.server.Check()
		if got := fmt.Sprint(err); (err == nil) != (c.want == "") || !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("Check(%+v %+v) = %v, want %q", c.server.HTTP, c.server.Stdio, err, c.want)
		}
	}
}

func TestExpose(t *testing.T) {
	offered := []toolserver.Tool{{Name: "a"}, {Name: "b"}, {Name: "c"}}
	if exposed, _ := (toolserver.Server{}).Expose(offered); exposed != nil {
		t.Errorf("an empty list exposed %v", exposed)
	}
	exposed, missing := toolserver.Server{AllowedTools: []string{"c", "*", "a", "c"}}.Expose(offered)
	if len(exposed) != 2 || exposed[0].Name != "c" || exposed[1].Name != "a" || !slices.Equal(missing, []string{"*"}) {
		t.Errorf("Expose() = %v, %v; want c and a, with * missing", exposed, missing)
	}
}

func TestExposedNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	pieces := []string{"a", "b", "_", "__", ".", "é", "\xff", strings.Repeat("x", 45)}
	r := rand.New(rand.NewPCG(1, 2))
	word := func() (s string) {
		for range 1 + r.IntN(3) {
			s += pieces[r.IntN(len(pieces))]
		}
		return s
	}
	owners := map[string][2]string{}
	for range 20000 {
		pair := [2]string{word(), word()}
		name := toolserver.Server{Name: pair[0]}.ExposedName(pair[1])
		if other, taken := owners[name]; !valid.MatchString(name) || taken && other != pair {
			t.Fatalf("%q is exposed as %q, which is invalid or belongs to %q", pair, name, other)
		}
		owners[name] = pair
	}
}

func TestRisk(t *testing.T) {
	for hints, want := range map[toolserver.Hints]toolserver.Risk{
		{}:                                   toolserver.RiskWrite,
		{ReadOnly: true}:                     toolserver.RiskRead,
		{ReadOnly: true, OpenWorld: true}:    toolserver.RiskNetwork,
		{Destructive: true, OpenWorld: true}: toolserver.RiskDestructive,
	} {
		if got := hints.Risk(); got != want {
			t.Errorf("%+v.Risk() = %s, want %s", hints, got, want)
		}
	}
}

func ExampleServer_ExposedName() {
	fmt.Println(toolserver.Server{Name: "docs"}.ExposedName("search"))
	// Output: mcp__docs__search
}
