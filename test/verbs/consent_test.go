package verbs_test

import (
	"os"
	"strconv"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

const consentFile = "config/llm-kit/consent.json"

func TestConsentBindsOnlyThoseWhoOptIn(t *testing.T) {
	p, server := newUser(t), modelserver.Start(t, modelserver.Say("ok"))
	p.Registry(clitest.Priced("paid", server.URL, "1", "1"))
	want(t, p.Run("consent", "show").Exits(0).Stdout, "source=default", "classes.local.allowed=true", "classes.metered.allowed=false")
	if _, err := os.Stat(p.Path("config")); err == nil {
		t.Error("reading the policy made a file")
	}

	p.Run("ask", "-m", "paid", "--consent", "hi").Exits(2, "consent excludes metered")
	p.Run("ask", "-m", "paid", "hi").Exits(0)
	p.Run("consent", "set", "--scope", "ci", "--metered", "on").Exits(0)
	p.Run("ask", "-m", "paid", "--consent-scope", "ci", "hi").Exits(2, "consent excludes metered")
	p.Run("consent", "set", "--metered", "on").Exits(0)
	p.Run("ask", "-m", "paid", "--consent-scope", "ci", "hi").Exits(0)
	p.Run("consent", "set", "--scope", "ci", "--metered", "off").Exits(0)
	p.Run("ask", "-m", "paid", "--consent-scope", "ci", "hi").Exits(2, "consent excludes metered")
	p.Run("ask", "-m", "paid", "--consent-scope", "cl", "hi").Exits(2, `did you mean "ci"`)
	p.Run("ask", "-m", "paid", "--consent", "hi").Exits(0)
	if server.Count() != 3 {
		t.Errorf("the server was called %d times, want 3", server.Count())
	}
}

func TestConsentRefusesBadInput(t *testing.T) {
	p := newUser(t)
	p.Run("consent", "set").Exits(2, "nothing to set")
	p.Run("consent", "set", "--local", "yes").Exits(2, "on or off")
	p.Run("consent", "set", "--scope", "", "--local", "on").Exits(2, "needs a name")
	p.Run("consent", "set", "--scope", " ci", "--local", "on").Exits(2, "no space")
	for _, content := range []string{"", "{", `{"schema":1}`, `{"schema":2,"metred":true}`, `{"schema":2,"local":"yes"}`, `{"schema":2,"scopes":{"ci":{"all":true}}}`} {
		p.Write(consentFile, content)
		want(t, p.Run("consent", "set", "--metered", "on").Exits(2, "consent.json").Stderr, "error.kind=configuration")
		if got := p.Read(consentFile); got != content {
			t.Errorf("a file that cannot be read was changed from %q to %q", content, got)
		}
	}
}

func TestConsentLosesNoChange(t *testing.T) {
	p := newUser(t)
	var running []*clitest.Process
	for i := range 12 {
		running = append(running, p.Start("consent", "set", "--scope", "s"+strconv.Itoa(i), "--local", "off"))
	}
	for _, process := range running {
		process.Wait().Exits(0)
	}
	for i := range running {
		want(t, p.Read(consentFile), "scopes.s"+strconv.Itoa(i)+".local=false")
	}
}
