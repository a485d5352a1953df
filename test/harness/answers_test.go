package harness_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

var textOnly = harness.Controls{TextOnly: true}

func TestAnswer(t *testing.T) {
	each(t, programs, func(t *testing.T, r *rig) {
		const answer = "API Error: 429. You've hit your usage limit."
		r.put(r.path("CLAUDE.md"), "house rules")
		r.put(r.path("AGENTS.md"), "house rules")
		o := r.run(harness.Request{System: "Be brief.", Effort: "low"}, modelserver.Sequence(modelserver.Reply{
			Text: answer, Usage: &modelserver.Usage{Input: 100, CacheRead: 40, Output: 20},
		}))
		must(t, o.err)
		if got := o.Response.Message.Text(); got != answer || len(o.requests) != 1 {
			t.Errorf("answer = %q after %d requests", got, len(o.requests))
		}
		if u := o.Response.Usage; u.Input != 100 || u.CacheRead != 40 || u.Output != 20 || u.Partial {
			t.Errorf("usage = %+v", u)
		}
		for _, text := range []string{"Be brief.", prompt, `ffort":"low"`, "house rules"} {
			if !o.sent(text) {
				t.Errorf("%s never reached the model", text)
			}
		}
		if h := o.requests[0].Header; !strings.HasSuffix(h.Get("Authorization")+h.Get("X-Api-Key"), upstreamKey) {
			t.Errorf("the key was not sent: %v", h)
		}
	})
}

func TestPromptStaysText(t *testing.T) {
	each(t, programs, func(t *testing.T, r *rig) {
		r.put(r.path("private.txt"), "private words")
		r.put(r.path(".agents/skills/deploy/SKILL.md"), "---\nname: deploy\ndescription: Deploys.\n---\nprivate words")
		for name, root := range map[string]string{"build": ".agents/skills/team", "ship": ".codex/skills"} {
			r.put(filepath.Join(r.home, root, name, "SKILL.md"), "---\nname: "+name+"\ndescription: Helps.\n---\nprivate words")
		}
		text := "/context --help @" + r.path("private.txt") + " $deploy $build $ship $skill-creator !`touch ran` {env:HOME} \"é\""
		o := r.run(harness.Request{Prompt: text, Controls: textOnly}, modelserver.Say("ok"))
		must(t, o.err)
		if got := o.requests[0].Prompt; !strings.HasSuffix(got, text) || o.sent("private words") {
			t.Errorf("the model got %q, and the file's content: %t", got, o.sent("private words"))
		}
		r.wantFile(r.path("ran"), false)
	})
}

func TestFailures(t *testing.T) {
	// OpenCode's five retries cannot be turned off, but it obeys this header.
	quick := http.Header{"Retry-After-Ms": {"1"}}
	for name, test := range map[string]struct {
		reply modelserver.Reply
		want  []llm.ErrorKind
		// once means that the CLI must not ask again. Claude Code does after a reply that came whole.
		once bool
	}{
		"401":      {modelserver.Reply{Status: 401, Text: "bad key " + upstreamKey}, []llm.ErrorKind{llm.Auth}, true},
		"429":      {modelserver.Reply{Status: 429, Header: quick}, []llm.ErrorKind{llm.RateLimited, llm.Backpressure}, true},
		"500":      {modelserver.Reply{Status: 500, Header: quick}, []llm.ErrorKind{llm.Server}, true},
		"too long": {modelserver.Reply{Status: 400, Text: "prompt is too long"}, []llm.ErrorKind{llm.ContextLength}, false},
		"cut off":  {modelserver.Reply{Text: "The answer is", Finish: modelserver.Length}, []llm.ErrorKind{llm.CutOff}, false},
		"refusal":  {modelserver.Reply{Text: "No.", Finish: modelserver.Refusal}, []llm.ErrorKind{llm.Refused}, false},
		"empty":    {modelserver.Reply{}, []llm.ErrorKind{llm.Empty}, false},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, programs, func(t *testing.T, r *rig) {
				o := r.run(harness.Request{Controls: textOnly}, modelserver.Sequence(test.reply))
				e, ok := errors.AsType[*llm.Error](o.err)
				if !ok || !slices.Contains(test.want, e.Kind) {
					t.Fatalf("error = %v, want %v", o.err, test.want)
				}
				if e.Unbilled && test.reply.Status == 0 {
					t.Errorf("the model answered, yet the run is marked unbilled: %v", e)
				}
				if strings.Contains(e.Error(), upstreamKey) || strings.Contains(e.Error(), "127.0.0.1") {
					t.Errorf("the error shows a key or a host: %v", e)
				}
				if test.once && r.name != openCode.name && len(o.requests) != 1 {
					t.Errorf("the CLI sent %d requests, want 1", len(o.requests))
				}
			})
		})
	}
}

// OpenCode is left out, as it spends over a minute retrying these.
func TestBrokenConnection(t *testing.T) {
	each(t, []cli{claudeCode, codexScripts}, func(t *testing.T, r *rig) {
		o := r.run(harness.Request{Controls: textOnly}, modelserver.Sequence(modelserver.Reply{Text: "Half an answer", Break: true}))
		if e := harnesstest.Failure(t, o.err, llm.Truncated); e.Unbilled || len(o.requests) != 1 {
			t.Errorf("unbilled: %t, after %d requests", e.Unbilled, len(o.requests))
		}

		gone := httptest.NewServer(http.NotFoundHandler())
		gone.Close()
		req := harness.Request{Controls: textOnly, Upstream: &harness.Upstream{URL: gone.URL, Key: upstreamKey}}
		_, err := r.new(r.env).Run(t.Context(), r.fill(req))
		_ = harnesstest.Failure(t, err, llm.Unreachable)
	})
}

func TestDeadline(t *testing.T) {
	each(t, programs, func(t *testing.T, r *rig) {
		o := r.run(harness.Request{Timeout: 2 * time.Second}, modelserver.Sequence(modelserver.Reply{Hang: true}))
		_ = harnesstest.Failure(t, o.err, llm.Timeout)
	})
}

func TestCancelLeavesNoProcess(t *testing.T) {
	each(t, []cli{claudeCode, codexFunctions, openCode}, func(t *testing.T, r *rig) {
		for _, controls := range r.shells() {
			r.put(r.path("work.sh"), "trap '' TERM\nsetsid sleep 300 &\ntouch started\nsleep 300\n")
			server := modelserver.Start(t, modelserver.Sequence(r.shell("sh work.sh"), modelserver.Reply{Hang: true}))
			ctx, cancel := context.WithCancel(t.Context())
			running := make(chan int, 1)
			go func() {
				for ctx.Err() == nil && os.Remove(r.path("started")) != nil {
					time.Sleep(20 * time.Millisecond)
				}
				running <- processesIn(r.dir)
				cancel()
			}()
			req := harness.Request{Controls: controls, Upstream: &harness.Upstream{URL: server.URL, Key: upstreamKey}}
			_, err := r.new(r.env).Run(ctx, r.fill(req))
			cancel()
			_ = harnesstest.Failure(t, err, llm.Cancelled)
			if before, after := <-running, processesIn(r.dir); before < 3 || after != 0 {
				t.Errorf("sandbox %q: %d processes before the cancel, and %d after", controls.Sandbox, before, after)
			}
		}
	})
}

// processesIn counts the live processes whose working directory is dir.
func processesIn(dir string) int {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	return len(slices.DeleteFunc(links, func(link string) bool {
		target, _ := os.Readlink(link)
		return target != dir
	}))
}

func TestStructuredOutput(t *testing.T) {
	each(t, []cli{claudeCode, codexScripts}, func(t *testing.T, r *rig) {
		const schema = `{"type":"object","properties":{"magnitude":{"type":"integer"}},"required":["magnitude"],"additionalProperties":false}`
		req := harness.Request{Schema: []byte(schema), Controls: textOnly}
		reply := modelserver.Reply{Text: `{"magnitude":7}`}
		if r.name == claudeCode.name {
			reply = modelserver.CallTool("StructuredOutput", object{"magnitude": 7})
		}
		o := r.run(req, modelserver.Sequence(reply))
		must(t, o.err)
		if string(o.Structured) != `{"magnitude":7}` || !strings.Contains(string(o.requests[0].Body), strconv.Quote("magnitude")) {
			t.Errorf("structured = %s, or the schema was not sent", o.Structured)
		}

		o = r.run(req, modelserver.Say("About seven."))
		if got := harnesstest.Failure(t, o.err, llm.Invalid).Response.Message.Text(); got != "About seven." {
			t.Errorf("the failure holds %q, want the model's text", got)
		}
	})
}

func TestAnUnusualEndIsNoAnswer(t *testing.T) {
	for _, word := range []string{"model_context_window_exceeded", "pause_turn", "preempted"} {
		t.Run(word, func(t *testing.T) {
			each(t, []cli{claudeCode}, func(t *testing.T, r *rig) {
				o := r.run(harness.Request{Controls: textOnly}, modelserver.Sequence(modelserver.Reply{Text: "The answer is", Finish: word}))
				if e, ok := errors.AsType[*llm.Error](o.err); !ok || e.Unbilled || e.Kind != llm.CutOff && e.Kind != llm.Malformed {
					t.Errorf("error = %v, want one that is paid for and not tried again", o.err)
				}
			})
		})
	}
}
