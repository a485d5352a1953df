package manual

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// parseScript gives each of our commands in script its arguments and --help, so
// that it reads its verbs, flags and their values, and does nothing. A path that
// is given to the go command must be in the checkout.
func parseScript(t *testing.T, script string) error {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return err
	}
	shell := &expand.Config{CmdSubst: func(io.Writer, *syntax.CmdSubst) error { return nil }}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || !slices.Contains([]string{"llm-kit", "llm-kit-server", "go"}, call.Args[0].Lit()) {
			continue
		}
		words, err := expand.Fields(shell, call.Args...)
		if err == nil && words[0] == "go" {
			err = findPaths(words)
		} else if err == nil {
			err = askForHelp(t, words)
		}
		if err != nil {
			return fmt.Errorf("%q: %w", words, err)
		}
	}
	return nil
}

func findPaths(words []string) error {
	for _, word := range words {
		if _, err := os.Stat(inCheckout(strings.TrimSuffix(word, "..."))); err != nil && strings.HasPrefix(word, "./") {
			return err
		}
	}
	return nil
}

func askForHelp(t *testing.T, words []string) error {
	t.Helper()
	if i := slices.Index(words, "--"); i >= 0 {
		words = words[:i]
	}
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t, words[0]), append(slices.Clone(words[1:]), "--help")...)
	cmd.Dir, cmd.Env = t.TempDir(), testenv.Env(t)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	// Cobra answers an unknown verb with the help of its group, which ignores unknown flags.
	_, hint, isGroup := strings.Cut(string(out), "\nUse \"")
	if !isGroup {
		return nil
	}
	group, _, _ := strings.Cut(hint, " [command]")
	for i, word := range words[len(strings.Fields(group)):] {
		flag, _, _ := strings.Cut(word, "=")
		if isFlag := strings.HasPrefix(word, "-"); i == 0 && !isFlag || isFlag && flag != "--version" && !strings.Contains(string(out), flag+" ") {
			return fmt.Errorf("%s does not know %s", group, word)
		}
	}
	return nil
}

func TestCommandsParse(t *testing.T) {
	for _, p := range pages() {
		for _, b := range p.blocksOf("sh") {
			if err := parseScript(t, b.text); err != nil {
				t.Errorf("%s: %v", b, err)
			}
		}
		for _, span := range p.spans {
			if !strings.HasPrefix(span, "llm-kit ") && !strings.HasPrefix(span, "llm-kit-server ") {
				continue
			}
			// In a sentence, a flag may go without its value, or have a name in capitals for one.
			if err := parseScript(t, span); err != nil && !strings.Contains(err.Error(), "invalid argument") {
				t.Errorf("%s: %v", p.path, err)
			}
		}
	}
}

func TestAWrongCommandDoesNotParse(t *testing.T) {
	for _, script := range []string{
		"llm-kit job run x", "llm-kit jobs start", "llm-kit jobs --nope", "A=1 llm-kit jobs run x --nope m &", "llm-kit ask --budget lots",
		"llm-kit-server --nope", `eval "$(go run ./tools/nope)"`, "if true",
	} {
		if parseScript(t, script) == nil {
			t.Errorf("%s: no error", script)
		}
	}
}
