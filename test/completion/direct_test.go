package completion_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

func flags(line string) []string { return append(strings.Fields(line), "--prompt", "Say hello.") }

// byModel answers as failure does for one model, and well for the others.
func byModel(model string, failure modelserver.Script) modelserver.Script {
	return func(req modelserver.Request) modelserver.Reply {
		if req.Model == model {
			return failure(req)
		}
		return say("Hello.")(req)
	}
}

func TestProtocol1(t *testing.T) {
	contract := func(policy string) string {
		return v1(`"endpoint": "free", "options": {"output_contract": {"id": "sort", "policy": "` + policy + `", "schema": ` + labelSchema + `}}`)
	}
	const done = "0 completed"
	check(t, []call{
		{name: "the entry's effort", request: v1(`"endpoint": "paid", "system": "Be brief."`), want: done, sent: object{"reasoning_effort": "medium"}},
		{
			name: "options", want: done, sent: object{"model": "acme/x", "temperature": 0, "max_tokens": 7, "user": "me", "seed": 1},
			request: v1(`"endpoint": "free", "model": "acme/x", "options": {"temperature": 0, "max_tokens": 7, "client_id": "me", "effort": "low", "cwd": ".", "extras": {"seed": 1}}`),
			result:  object{"response.dropped_params": []any{"cwd", "effort"}, "response.forwarded_params": []any{"extras.seed"}},
		},
		{name: "high for ninfer", request: v1(`"endpoint": "ninfer", "options": {"effort": "high"}`), want: done, sent: object{"reasoning_effort": "xhigh"}},
		{name: "effort in extras", request: v1(`"endpoint": "paid", "options": {"effort": "low", "extras": {"reasoning_effort": "high"}}`), want: done, sent: object{"reasoning_effort": "high"}},
		{name: "null effort in extras", request: v1(`"endpoint": "paid", "options": {"effort": "low", "extras": {"reasoning_effort": null}}`), want: done, sent: object{"reasoning_effort": nil}},
		{name: "repaired", request: contract("validated-result"), script: say(`Sure: {"label": "bug",}`), want: done, result: object{"response.output_contract.repaired": true}},
		{name: "mismatch", request: contract("validated-result"), script: say(`{"label": 1, "x": 2}`), want: "1 error output-contract-violation"},
		{name: "native", request: contract("native-required"), script: say(`{"label": "bug"}`), want: done, before: "1 error execution"},
		{name: "text-only contract", request: v1(`"endpoint": "free", "options": {"output_contract": {"id": "t", "policy": "text-only"}}`), want: done},
		{name: "text-only with a schema", request: contract("text-only"), want: "4 protocol"},
		{name: "halt", request: v1(`"endpoint": "paid", "options": {"max_retries": 0}`), script: fault(429, "Slow down"), want: "3 error rate_limit"},
		{name: "unknown option", request: v1(`"endpoint": "free", "options": {"temprature": 1}`), want: "4 protocol", says: "temperature"},
		{name: "unknown endpoint", request: v1(`"endpoint": "fre"`), want: "2 configuration", says: `"free"`},
		{name: "no endpoint", request: v1(`"system": ""`), want: "2 configuration", before: "1 error execution"},
		{name: "blank prompt", request: `{"protocol": 1, "endpoint": "free"}`, want: "4 protocol", before: done},
		{name: "scoped denial for Codex", request: v1(`"endpoint": "luna", "options": {"disallowed_tools": "Bash(git push *)"}`), want: "2 configuration", before: "1 error execution", says: "cannot deliver"},
	})
}

func TestFlags(t *testing.T) {
	spent := fault(402, "Insufficient credits")
	check(t, []call{
		{name: "one entry", args: flags("--models paid --max-tokens 9 --effort low --system Brief"), want: "0 completed", sent: object{"max_tokens": 9}},
		{name: "as text", args: []string{"--models", "free", "--prompt-file", "p", "--format", "text"}, files: files{"p": "Say hello."}, want: "0", says: "Hello.\n"},
		{name: "falls back on a halt", args: flags("--models paid,free"), script: byModel("large", spent), want: "0 completed completed", result: object{"entry": "free", "attempts.0.halt": "insufficient_credit"}},
		{name: "stays on a failure", args: flags("--models paid,free"), script: byModel("large", fault(400, "No")), want: "1 failed error execution"},
		{name: "attempt limit", args: flags("--models paid,free --max-attempts 1"), script: spent, want: "3 attempt-limit error insufficient_credit"},
		{name: "all halted", args: flags("--models paid,free --max-attempts 3"), script: spent, want: "3 no-usable-entry error insufficient_credit"},
		{name: "requirements choose", args: flags(`--models free,paid --requirements ["effort"]`), want: "0 completed completed", result: object{"entry": "paid"}},
		{name: "requirements unmet", args: flags(`--models free --requirements {"params":["cwd"]}`), want: "1 no-usable-routing-target"},
		{name: "limit on one entry", args: flags("--models free --max-attempts 2"), want: "2 configuration"},
	})
}

func TestFlagsPassOverWhatCannotRun(t *testing.T) {
	checkAlone(t, []call{{
		name: "no key, server or program", args: flags("--models keyless,down,sonnet,free --max-retries 0"), want: "0 completed completed",
		result: object{"attempts.0.entry": "down", "attempts.0.halt": "launch", "attempts.1.halt": "launch", "entry": "free"},
	}})
}

func TestRepairJSON(t *testing.T) {
	t.Parallel()
	for answer, status := range map[string]string{`{"label": "bug"}`: "valid", "```\n{\"label\": \"bug\",}\n```": "repaired", `{"label": "bu`: "unrecoverable"} {
		t.Run(status, func(t *testing.T) {
			p := clitest.New(t)
			args := []string{"completion", "repair-json", "--schema-file", p.Write("s.json", labelSchema)}
			var ours, theirs object
			if p.Pipe(answer, args...).Exits(0).JSON(&ours); ours["status"] != status {
				t.Errorf("got %s", text(ours))
			}
			inPython(t, p, answer, args...).Exits(0).JSON(&theirs)
			compareDocuments(t, "", ours, theirs)
		})
	}
}

func TestRequestSchemaHasTheSameKeys(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	for _, protocol := range []string{"1", "2"} {
		var ours, theirs struct{ Keys, Options map[string]string }
		args := []string{"completion", "request-schema", "--protocol", protocol}
		p.Run(args...).Exits(0).JSON(&ours)
		inPython(t, p, "", args...).Exits(0).JSON(&theirs)
		delete(theirs.Options, "skill_context")
		names := func(m map[string]string) string { return text(slices.Sorted(maps.Keys(m))) }
		if a, b := names(ours.Keys)+names(ours.Options), names(theirs.Keys)+names(theirs.Options); a != b {
			t.Errorf("protocol %s has %s, and in Python %s", protocol, a, b)
		}
	}
}

func TestToolsInProtocol1(t *testing.T) {
	t.Parallel()
	for line, writes := range map[string]bool{
		"": false, "--cwd work": true, `--cwd work --requirements {"denies":["filesystem-write"]}`: false,
	} {
		o := call{args: flags("--models codex/scripted " + line), cli: "CODEX", script: shell("printf a >a", say("Done."))}.run(t, testenv.Binary(t, "llm-kit"))
		o.Exits(0)
		written, _ := filepath.Glob(o.project.Path("*/a"))
		if (len(written) > 0) != writes || (len(o.requests[0].Tools) > 0) != writes {
			t.Errorf("with %q it was offered %v, and wrote %v", line, o.requests[0].Tools, written)
		}
	}
}

func TestARecordingIsPlacedByTheCommandLine(t *testing.T) {
	t.Parallel()
	p, server := call{}.setUp(t)
	complete := func(line string) clitest.Result {
		return p.Run(flags("completion complete --format text " + line)...).Exits(0)
	}
	complete("--models free --project-root work --record calls.jsonl")
	if got := complete("--models replay/calls.jsonl").Stdout; got != "Hello.\n" || server.Count() != 1 {
		t.Errorf("the replay printed %q, after %d requests", got, server.Count())
	}
}
