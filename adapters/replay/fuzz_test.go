package replay_test

import (
	"os"
	"path/filepath"
	"testing"
	"unicode/utf8"

	"github.com/llm-kit-go/llm-kit/adapters/replay"
)

// Whatever follows a sound recording, the file is either refused untouched or takes another call.
func FuzzRecording(f *testing.F) {
	f.Add("Is 1 < 2?\n", "Yes.\u2028", `{"take":1,"requ`)
	f.Add("a", "b", `{"take":7,"request":{"messages":[null],"tools":[null]},"response":{"message":{"parts":[{"kind":"text"}]},"finish":"stop"}}`+"\n")
	f.Add("a", "b", `{"take":9223372036854775807,"request":{},"response":{"message":{},"finish":"stop"}}`)
	f.Fuzz(func(t *testing.T, prompt, answer, rest string) {
		if answer == "" || !utf8.ValidString(prompt+"."+answer) {
			t.Skip("it is no text that a model gives")
		}
		path := filepath.Join(t.TempDir(), "calls.jsonl")
		record(t, path, call{ask(prompt), "old"})
		content := string(must(os.ReadFile(path))) + rest
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := replay.Open(path); err != nil {
			if _, err := replay.Create(path, nil); err == nil || string(must(os.ReadFile(path))) != content {
				t.Fatal("a damaged recording was written to")
			}
			return
		}
		record(t, path, call{ask(prompt), answer})
		expect(t, path, call{ask(prompt), answer})
	})
}
