package jobs

import (
	"bufio"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestAsk(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	server := modelserver.Start(t, func(r modelserver.Request) modelserver.Reply {
		return modelserver.Reply{Text: "re: " + r.Prompt, Usage: &modelserver.Usage{Input: 1000, Output: 500}}
	})
	p.Registry(clitest.Priced("m", server.URL, "2", "10"))
	for want, r := range map[string]clitest.Result{
		"re: two words\n":     p.Run("ask", "-m", "m", "two", "words"),
		"re: whole\n":         p.Run("ask", "-m", "m", "--no-stream", "whole"),
		"re: piped\n":         p.Pipe("\ufeffpiped", "ask", "-m", "m"),
		"re: this:\n\ndiff\n": p.Pipe("diff", "ask", "-m", "m", "this:", "-"),
	} {
		if r.Exits(0, "1000 in, 500 out tokens", "$0.007"); r.Stdout != want {
			t.Errorf("%q printed %q, want %q", r.Args, r.Stdout, want)
		}
	}

	calls := server.Count()
	p.Run("ask", "hello").Exits(2, "no model is named", "m (in your registry)")
	p.Run("ask", "-m", "sonet", "hello").Exits(2, `"sonnet"`)
	p.Pipe(" \n", "ask", "-m", "m").Exits(2, "no prompt")
	p.Run("ask", "-m", "m", "--budget", "0.01", "hello").Exits(4, "--max-tokens")
	if server.Count() != calls {
		t.Error("a refused question was sent")
	}
}

func TestAskPrintsTextAsItComes(t *testing.T) {
	t.Parallel()
	p, _ := project(t, modelserver.Sequence(modelserver.Reply{Text: "one two ", Gap: time.Hour}))
	cmd := p.Command("ask", "-m", "m", "count")
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("it did not start", err)
	}
	if word, err := bufio.NewReader(out).ReadString(' '); word != "one " {
		t.Errorf("read %q, %v", word, err)
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func TestAskFailsUnlessTheAnswerIsWhole(t *testing.T) {
	t.Parallel()
	for want, reply := range map[string]modelserver.Reply{
		"cut off":   {Text: "Hello", Finish: modelserver.Length},
		"truncated": {Text: "Hello", Break: true}, // Field fault 31: no second try once text is out.
	} {
		p, server := project(t, modelserver.Sequence(reply))
		if r := p.Run("ask", "-m", "m", "hi").Exits(1, want); !strings.HasPrefix(r.Stdout, "He") || server.Count() != 1 {
			t.Errorf("%s: printed %q after %d calls", want, r.Stdout, server.Count())
		}
	}

	p, _ := project(t, modelserver.Sequence(modelserver.Reply{Text: `{"n": "one"}`}, modelserver.Reply{Text: "```json\n{\"n\": 1}\n```"}))
	p.Write("n.yaml", "properties: {n: {type: integer}}")
	if r := p.Run("ask", "-m", "m", "--schema", "n.yaml", "hi").Exits(1, "schema"); r.Stdout != "" {
		t.Errorf("an invalid value was printed: %q", r.Stdout)
	}
	if r := p.Run("ask", "-m", "m", "--schema", "n.yaml", "hi").Exits(0); r.Stdout != "{\"n\":1}\n" {
		t.Errorf("printed %q", r.Stdout)
	}
}

func TestRecordAndReplay(t *testing.T) {
	t.Parallel()
	p, server := project(t, func(r modelserver.Request) modelserver.Reply {
		return modelserver.Reply{Text: map[bool]string{true: "good ", false: "bad "}[strings.Contains(r.Prompt, "rejected")] + r.Prompt[:2]}
	})
	p.Write("jobs.yaml", manyJobs(6, "max_parallel: 3", "max_attempts: 2, contract: grep -q good"))
	live := snapshotOf(p.Run("jobs", "run", "jobs.yaml", "--record", "calls.jsonl").Exits(0))
	server.Close()

	again := snapshotOf(p.Run("jobs", "run", "jobs.yaml", "--model", "replay/calls.jsonl").Exits(0, "no model is called"))
	for i, job := range again.Jobs {
		if job != live.Jobs[i] || job.Answer != "good "+job.ID {
			t.Errorf("replayed %+v, recorded %+v", job, live.Jobs[i])
		}
	}
	p.Run("ask", "-m", "replay/calls.jsonl", "something else").Exits(1, "recorded")
}
