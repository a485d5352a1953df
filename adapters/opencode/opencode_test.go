package opencode_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/opencode"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/process"
)

func answer(text string) string {
	return `{"type":"text","part":{"text":"` + text + `"}}
{"type":"step_finish","part":{"reason":"stop"}}
`
}

func TestConformance(t *testing.T) {
	harnesstest.Runner(t, harnesstest.CLI{
		New:      func(l process.Launcher, env []string) harness.Runner { return opencode.New(l, env) },
		Variable: "LLM_KIT_OPENCODE_EXECUTABLE", Model: "acme/small", Answer: answer,
	})
}

func TestProjectWithPluginsIsRefused(t *testing.T) {
	for _, test := range []struct {
		file, content string
		refused       bool
	}{
		{"repo/pkg/.opencode/plugin/a.js", "", true},
		{"repo/.opencode/plugins/a.ts", "", true},
		{"repo/opencode.json", `{"plugin":["a"]}`, true},
		{"repo/.opencode/opencode.jsonc", `{/* hidden */ "pl\u0075gins":["a"]}`, true},
		{"repo/opencode.json", `{"model":"acme/small"}`, false},
		{"repo/.opencode/plugin/README.md", "", false},
		{".opencode/plugin/own.js", "", false},
	} {
		home := t.TempDir()
		dir, file := filepath.Join(home, "repo", "pkg"), filepath.Join(home, test.file)
		for _, err := range []error{os.MkdirAll(dir, 0o700), os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(test.content), 0o600)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		l := &harnesstest.Launcher{Stdout: answer("ok")}
		_, err := opencode.New(l, []string{"HOME=" + home, "USERPROFILE=" + home}).Run(t.Context(), harness.Request{Model: "acme/small", Prompt: "hi", Dir: dir})
		if started := len(l.Commands()) > 0; started == test.refused {
			t.Errorf("with %s: started: %t, %v", test.file, started, err)
		} else if test.refused {
			harnesstest.Refusal(t, err, harness.ParamDir)
		}
	}
}
