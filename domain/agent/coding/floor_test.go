package coding

import (
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/policy"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// The tools themselves are tested in test/sandbox, on real files and a real engine.

func denials(t *testing.T, list string) harness.Denials {
	t.Helper()
	d, err := policy.ParseDenials(list)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestToolsOffered(t *testing.T) {
	files, box := struct{ workspace.Files }{}, struct{ sandbox.Sandbox }{}
	for _, c := range []struct {
		cfg        Config
		deny, want string
	}{
		{Config{Sandbox: box}, "Agent,WebFetch,WebFetch(domain:x),Bash(git push *)", "read list search write edit run"},
		{Config{}, "", "read list search write edit"},
		{Config{Sandbox: box, ReadOnly: true}, "", "read list search"},
		{Config{Sandbox: box}, "BASH", "read list search write edit"},
		{Config{Sandbox: box}, "edit,Write(docs/**)", "read list search"},
		{Config{Sandbox: box}, "Read", "list write edit run"},
		{Config{Sandbox: box}, "Grep Glob", "read write edit run"},
	} {
		c.cfg.Files, c.cfg.Deny = files, denials(t, c.deny)
		p, err := New(c.cfg)
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, tool := range p.Tools() {
			names = append(names, tool.Name)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("denying %q: tools = %s, want %s", c.deny, got, c.want)
		}
	}
}

func TestRuleThatCannotBeObeyedIsRefused(t *testing.T) {
	for _, rule := range []string{"Edit(docs/**)", "read(./secrets/*)"} {
		if err := CheckDenials(denials(t, rule)); err == nil || !strings.Contains(err.Error(), rule) {
			t.Errorf("CheckDenials(%s) = %v", rule, err)
		}
	}
}

func TestDeniedCommands(t *testing.T) {
	f, err := readFloor(denials(t, "Bash(git push *),run(npm publish:*),Shell(rm -rf *.db)"))
	if err != nil {
		t.Fatal(err)
	}
	for argv, denied := range map[string]bool{
		"git,push": true, "/usr/bin/git,push,origin": true, "env,A=1,git,push": true, "sh,-c,true&&git  'push';true": true,
		"npm,publish,--tag,x": true, "rm,-rf,a/b.db": true,
		"git,pushy": false, "legit,push": false, "git,status": false, "npm,test": false, "rm,-rf,out": false,
	} {
		if err := f.admit(strings.Split(argv, ",")); (err != nil) != denied {
			t.Errorf("admit(%s) = %v, want denied %t", argv, err, denied)
		}
	}
}
