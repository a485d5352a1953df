package harnesstest

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// Fuzz plays any output back to a runner, starting from the seeds. A success must be
// whole, no count may be negative, and banners and line ends must make no difference.
func Fuzz(f *testing.F, cli CLI, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
		f.Add(strings.ReplaceAll(seed, ":1", ":-1"))
		f.Add(strings.Repeat(strings.ReplaceAll(seed, ":1", ":900000000000000000")+"\n", 2))
	}
	f.Fuzz(func(t *testing.T, stdout string) {
		req := cli.request(t)
		run := func(stdout string) (resp *llm.Response, kind llm.ErrorKind) {
			result, err := cli.New(&Launcher{Stdout: stdout}, []string{"TMPDIR=" + t.TempDir()}).Run(t.Context(), req)
			if e, ok := errors.AsType[*llm.Error](err); ok && e.Kind != "" && e.RetryAfter >= 0 {
				kind = e.Kind
			} else if err != nil {
				t.Fatalf("the error %#v is not classified", err)
			}
			if result != nil {
				resp = result.Response
			}
			return resp, kind
		}
		resp, kind := run(stdout)
		if kind == "" && (resp.Finish != llm.FinishStop || strings.TrimSpace(resp.Message.Text()) == "") {
			t.Fatalf("a success with %+v", resp)
		}
		if resp != nil && resp.Usage != nil {
			if u := resp.Usage; min(u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Reasoning) < 0 || u.Cost != nil && *u.Cost < 0 {
				t.Fatalf("usage = %+v", u)
			}
		}
		if other, otherKind := run("a banner\n" + strings.ReplaceAll(stdout, "\n", "\r\n\n")); otherKind != kind || !reflect.DeepEqual(other, resp) {
			t.Fatalf("%q %+v, but with other line ends %q %+v", kind, resp, otherKind, other)
		}
		if _, kind := run(stdout + "\n" + `{"type":"cut o`); kind == "" {
			t.Fatal("output that breaks off within an event is a success")
		}
	})
}
