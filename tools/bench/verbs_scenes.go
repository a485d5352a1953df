package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile"
	"github.com/llm-kit-go/llm-kit/ports/table"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func scenes() []scene {
	return []scene{
		{"models", 100, manyModels},
		{"KB of prompt", 200, longPrompt},
		{"pieces of a stream", 2000, longStream},
		{"properties in a schema", 200, bigSchema},
		{"turns of a chat", 50, longChat},
		{"MCP tools", 50, manyTools},
		{"stored runs, with 20 charges each", 500, fullStore},
		{"jobs, each needing two", 200, manyJobs},
		{"jobs that ask a person", 20, manyQuestions},
		{"rows of CSV", 1000, tableOf("csv", func(n int) (int, int, int) { return n, 3, 1 })},
		{"rows of xlsx", 1000, tableOf("xlsx", func(n int) (int, int, int) { return n, 3, 1 })},
		{"columns in 200 rows", 50, tableOf("csv", func(n int) (int, int, int) { return 200, n, 1 })},
		{"steps for 50 rows", 10, tableOf("csv", func(n int) (int, int, int) { return 50, 3, n })},
		{"rows for workers", 5000, submittedRows},
		{"files in a repository", 500, bigRepository},
		{"agents in a council", 9, bigCouncil},
		{"KB of a command's output", 2000, longLog},
	}
}

const (
	complete  = "completion complete --request-file -"
	completed = `"completed"`
)

func manyModels(s *stage, n int) []verb {
	s.registry(n)
	last := fmt.Sprint("m", n-1)
	return []verb{
		{line: "version", want: "go"},
		{line: "shell-completion bash", want: "llm-kit"},
		{line: "ask Hi", want: "Hello."},
		{line: "chat Hi", want: "Hello."},
		{line: complete, stdin: `{"protocol": 2, "model": "c0", "prompt": "Hi"}`, want: completed},
		{line: "completion request-schema", want: "prompt"},
		{line: "doctor", want: last},
		{line: "models endpoints", want: last},
		{line: "models catalog", want: last},
		{line: "models describe --caller process m0," + last, want: last},
		{line: "models resolve --models " + last, want: last},
		{line: "models list --endpoint " + last, want: "small"},
		{line: "models probe --endpoint " + last, want: last},
		{line: "models record-halt " + last},
		{line: "models usage", want: last},
		{line: "models clear-halt " + last},
		{line: "models project show", want: last},
		{line: "provider probe", want: last},
		{line: "account which --endpoint " + last, want: "env"},
		{line: "account status --endpoint " + last, want: last},
		{line: "credential set env:OTHER_KEY", stdin: "a-dummy-key\n"},
		{line: "credential delete env:OTHER_KEY", once: true},
		{line: "consent set --metered on"},
		{line: "consent show", want: "metered"},
		{line: "frontdoor --check --allow metered", note: "a check", want: last},
		{line: "init", want: "orchestrator.json", once: true},
	}
}

func longPrompt(_ *stage, n int) []verb {
	prompt := prose(n)
	quoted, _ := json.Marshal(prompt) // A string always has an encoding.
	return []verb{
		{line: "ask -", stdin: prompt, want: "Hello."},
		{line: "ask --record calls.jsonl -", note: "recorded", stdin: prompt, want: "Hello.", once: true},
		{line: "ask -m replay/calls.jsonl -", note: "replayed", stdin: prompt, want: "Hello."},
		{line: "chat --session=s", stdin: strings.ReplaceAll(prompt, "\n", " "), want: "Hello.", once: true},
		{line: complete, stdin: `{"protocol": 2, "model": "c0", "prompt": ` + string(quoted) + `}`, want: completed},
	}
}

func longStream(s *stage, n int) []verb {
	text := each(n, "word %d ") + "end"
	s.script = modelserver.Sequence(modelserver.Reply{Text: text, Pieces: n})
	return []verb{
		{line: "ask Hi", want: text},
		{line: "ask --no-stream Hi", note: "in one piece", want: text},
		{line: "chat Hi", want: text},
	}
}

func bigSchema(s *stage, n int) []verb {
	schema, answer := wideSchema(n)
	s.script = modelserver.Say(answer)
	s.file("schema.json", schema)
	s.file("jobs.yaml", "defaults: {schema: ", schema, "}\njobs:\n", each(20, "- {id: j%d, prompt: Hi}\n"))
	s.file("in.csv", "id,text\n", each(20, "%[1]d,Ticket %[1]d\n"))
	s.file("p.yaml", "input: in.csv\noutput: out.csv\nsteps: [{id: s, prompt: '${text}', schema: ", schema, "}]")
	return []verb{
		{line: "ask --schema schema.json Hi", want: `"last"`},
		{line: complete, stdin: `{"protocol": 2, "model": "c0", "prompt": "Hi", "output_schema": ` + schema + `}`, want: completed},
		{line: "completion repair-json --schema-file schema.json", stdin: "Here it is:\n" + strings.TrimSuffix(answer, "}") + ",}", want: `"repaired"`},
		{line: "jobs run jobs.yaml", note: "20 jobs", want: `"accepted":20`},
		{line: "pipeline run p.yaml", note: "20 rows", want: `"ok":20`, once: true},
	}
}

func longChat(s *stage, n int) []verb {
	s.script = modelserver.Say(prose(1))
	return []verb{
		{line: "chat --session=s", note: "all turns", stdin: each(n, "What about order %d?\n"), want: "Line 9", once: true},
		{line: "chat --session=s More", note: "one more turn", want: "Line 9"},
		{line: "runs show s", want: "chat"},
	}
}

func manyTools(s *stage, n int) []verb {
	tools := mcp.NewServer(&mcp.Implementation{Name: "bench"}, nil)
	schema, answer := wideSchema(8)
	for i := range n {
		tools.AddTool(&mcp.Tool{Name: fmt.Sprint("t", i), Description: "Look something up.", InputSchema: json.RawMessage(schema)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Found."}}}, nil
			})
	}
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	s.cleanUps = append(s.cleanUps, server.Close)
	s.script = func(req modelserver.Request) modelserver.Reply {
		if len(req.Results) == 0 {
			return modelserver.CallTool("mcp__s__t0", json.RawMessage(answer))
		}
		return modelserver.Reply{Text: fmt.Sprint(req.Results[0].Text, len(req.Tools))}
	}
	s.file("agent.yaml", "mcp_servers: {s: {url: '", server.URL, "', allowed_hosts: [127.0.0.1], allow_private_network: true, allowed_tools: [", each(n, "t%d, "), "]}}")
	return []verb{
		{line: "mcp probe s --config agent.yaml", want: fmt.Sprint("mcp__s__t", n-1)},
		{line: "chat --config agent.yaml Hi", want: fmt.Sprint("Found.", n)},
	}
}

func fullStore(s *stage, n int) []verb {
	s.note(fillStore(s.ctx, filepath.Join(s.dir, ".llm-kit", "state", "store.db"), n, 19*n))
	s.file("jobs.yaml", "- {id: j, prompt: Hi, contract: ['true']}")
	return []verb{
		{line: "runs", want: "rows"},
		{line: "runs show rows", want: "pipeline"},
		{line: "usage", want: `"model-0"`},
		{line: "jobs run jobs.yaml", note: "one job", want: `"accepted":1`},
		{line: "jobs gc"},
		{line: "orchestrate status"},
		{line: "chat --session=s Hi", want: "Hello."},
		{line: "token create T", once: true},
		{line: "token list", want: `"T"`},
		{line: "token revoke T", once: true},
		{line: "frontdoor keys create K", once: true},
		{line: "frontdoor keys list", want: `"K"`},
		{line: "frontdoor keys revoke K", once: true},
		{line: "jobs run jobs.yaml --submit --again", note: "one job, submitted", want: `"run"`},
		{line: "runs prune --older-than 1ms --dry-run", note: "a dry run", want: `"run-0"`},
		{line: "runs prune --older-than 90d", note: "with nothing old", want: `"deleted":[]`},
		{line: "runs delete run-1", want: `"run-1"`, once: true},
		{line: "runs prune --older-than 1ms", want: `"run-0"`, once: true},
	}
}

// manyJobs is a chain, which ends in a job that is rejected.
func manyJobs(s *stage, n int) []verb {
	s.script = modelserver.Say(`{"label":"bug"}`)
	jobs := []string{"max_parallel: 8\ndefaults: {schema: {type: object}}\njobs:\n", each(2, "- {id: j%d, prompt: Hi}\n")}
	for i := 2; i < n-1; i++ {
		jobs = append(jobs, fmt.Sprintf("- {id: j%d, needs: [j%d, j%d], prompt: 'After ${j%[2]d.label}'}\n", i, i-1, i/2-1))
	}
	s.file("jobs.yaml", append(jobs, fmt.Sprintf("- {id: last, needs: j%d, prompt: Hi, schema: {type: array}}\n", n-2))...)
	accepted := fmt.Sprint(`"accepted":`, n-1)
	return []verb{
		{line: "jobs run jobs.yaml --run-id R", want: accepted, exit: 1, once: true},
		{line: "jobs status R", want: accepted},
		{line: "jobs report R", want: "last"},
		{line: "jobs events R", want: `"last"`},
		{line: "jobs resume R", want: accepted, exit: 1},
		{line: "jobs retry R", want: `"rejected":1`, exit: 1},
		{line: "jobs gc R"},
		{line: "runs show R", want: "completed"},
		{line: "jobs run jobs.yaml --run-id W --budget 0.000000001", note: "out of budget", want: "waiting", exit: 4, once: true},
		{line: "runs submit W --budget 1", want: `"run":"W"`},
		{line: "jobs cancel W", want: "cancel", once: true},
		{line: "jobs run jobs.yaml --submit --again", note: "submitted", want: `"run"`},
		{line: "runs prune --older-than 1ms", want: `"id":"R"`, once: true},
	}
}

func manyQuestions(s *stage, n int) []verb {
	s.file("ask.sh", `[ -n "$JOB_KIT_INTERRUPT_ID" ] || echo '{"schema": "job-kit.interrupt-request/v1", "kind": "sign-off",`,
		`"request_schema": {"type": "boolean"}, "payload": {}}' >"$JOB_KIT_INTERRUPT_REQUEST"`)
	s.file("jobs.yaml", "max_parallel: 8\njobs:\n", each(n, "- {id: j%d, prompt: Hi, contract: [sh, ask.sh]}\n"))
	return []verb{
		{line: "jobs run jobs.yaml --run-id R", want: fmt.Sprint(`"waiting":`, n), exit: 4, once: true},
		{line: "jobs events R", want: "interrupt_id"},
		{line: "jobs resolve R $interrupt_id --input true", once: true},
		{line: "jobs resume R", want: `"accepted":1`, exit: 4, once: true},
		{line: "runs cancel R", once: true},
	}
}

// tableOf is a pipeline in which each step uses the one before, and the last row fails.
func tableOf(format string, size func(n int) (rows, columns, steps int)) func(*stage, int) []verb {
	return func(s *stage, n int) []verb {
		rows, columns, steps := size(n)
		s.script = modelserver.Say(`{"label":"bug"}`)
		s.file("rows.csv", "id,text", each(columns-2, ",c%d"), "\n",
			each(rows-1, "T%[1]d,Order %[1]d was charged twice"+strings.Repeat(",cell %[1]d", columns-2)+"\n"), "empty,\n")
		s.note(table.Copy(s.ctx, tablefile.File{Path: filepath.Join(s.dir, "in."+format)}, tablefile.File{Path: filepath.Join(s.dir, "rows.csv")}))
		file := []string{"input: in.", format, "\noutput: out.", format, "\nkey: id\nsteps:\n- {id: s0, prompt: '${text}', schema: {properties: {label: {enum: [bug]}}}}\n"}
		for i := 1; i < steps; i++ {
			file = append(file, fmt.Sprintf("- {id: s%d, prompt: 'Step %[1]d: ${text} ${s%d}'}\n", i, i-1))
		}
		s.file("p.yaml", file...)
		ok := fmt.Sprint(`"ok":`, rows-1)
		return []verb{
			{line: "pipeline plan p.yaml", want: fmt.Sprint(`"total":`, rows)},
			{line: "pipeline plan p.yaml --sample 5", note: "with a sample", want: `"ok":5`, once: true},
			{line: "pipeline run p.yaml", want: ok, exit: 1, once: true},
			{line: "pipeline run p.yaml", note: "with nothing new", want: ok, exit: 1, once: true},
			{line: "pipeline retry p.yaml", want: ok, exit: 1, once: true},
			{line: "pipeline status p.yaml", want: ok},
			{line: "pipeline run p.yaml", note: "after a sort and an edit", want: `"edited":1`, exit: 1, once: true, before: func() error {
				return sortAndEdit(s.ctx, tablefile.File{Path: filepath.Join(s.dir, "out."+format)}, columns)
			}},
		}
	}
}

func submittedRows(s *stage, n int) []verb {
	s.file("in.csv", "id,text\n", each(n, "T%[1]d,Order %[1]d was charged twice\n"))
	s.file("p.yaml", "input: in.csv\noutput: out.csv\nkey: id\nconcurrency: 64\nsteps: [{id: s, prompt: '${text}'}]")
	return []verb{
		{line: "pipeline run p.yaml --submit", note: "submitted", want: `"run"`, once: true},
		{line: "runs fetch $run out.csv", once: true, before: s.serve},
		{line: "runs fetch $run out.xlsx", note: "as xlsx", once: true},
		{line: "runs prune --older-than 1d --answers", note: "keeping all answers", want: `"answers":0`},
		{line: "runs prune --older-than 1ms --answers", note: "with its answers", want: fmt.Sprint(`"answers":`, n, ","), once: true},
	}
}

// sortAndEdit turns an output upside down, and corrects one of its cells in that column.
func sortAndEdit(ctx context.Context, output tablefile.File, column int) error {
	rows := &table.Memory{}
	if err := table.Copy(ctx, rows, output); err != nil {
		return err
	}
	rows.Rows[0][column] = table.Text("billing")
	slices.Reverse(rows.Rows)
	return table.Copy(ctx, output, rows)
}

func (s *stage) council(shape shape) {
	s.script = councilMember
	s.note(s.councilProject(s.ctx, strings.TrimSuffix(s.url, "/v1"), shape))
}

func councilVerbs() []verb {
	const approve = "orchestrate approve C --approval $approvalId"
	return []verb{
		{line: "orchestrate validate"},
		{line: "orchestrate plan Write", want: "writer"},
		{line: "orchestrate run Write --run-id C", want: "approvalId", exit: 4, once: true},
		{line: approve, note: "the plan", want: "approvalId", exit: 4, once: true},
		{line: approve, note: "the writer", want: "approvalId", exit: 4, once: true},
		{line: "orchestrate resume C", want: "approvalId", exit: 4},
		{line: approve, note: "the commit", want: `"complete"`, once: true},
		{line: "orchestrate status C", want: `"complete"`},
		{line: "orchestrate export C", want: "writer"},
		{line: "orchestrate run Write --run-id D", note: "another", want: "approvalId", exit: 4, once: true},
		{line: "orchestrate cancel D", want: "cancelled", once: true},
		{line: "orchestrate run Write --submit", note: "submitted", want: `"run"`, once: true},
	}
}

func bigCouncil(s *stage, n int) []verb {
	s.council(shape{n - 1, 1})
	return councilVerbs()
}

func bigRepository(s *stage, n int) []verb {
	for i := range n {
		s.file(fmt.Sprintf("src/d%d/f%d%s.go", i/50, i, map[bool]string{true: "_test"}[i%4 == 0]), fmt.Sprint("// File ", i, "\n"), prose(1))
	}
	s.file("jobs.yaml", "- {id: j, prompt: Write a note., workspace: {isolate: true}, tools: workspace, sandbox: host, prove: true, contract: [cat, note.txt]}")
	s.council(shape{1, 1})
	s.script = func(req modelserver.Request) modelserver.Reply {
		if len(req.Tools) > 0 && len(req.Results) == 0 {
			reply := councilMember(req)
			reply.Text, reply.Calls = "", append(reply.Calls, modelserver.Call{Name: "search", Arguments: `{"query":"File 7"}`}, modelserver.Call{Name: "list"})
			return reply
		}
		return councilMember(req)
	}
	return append([]verb{
		{line: "jobs run jobs.yaml --run-id R", note: "a coding job", want: `"accepted":1`, once: true},
		{line: "jobs report R", want: "note.txt"},
		{line: "jobs gc R", once: true},
	}, councilVerbs()...)
}

func longLog(s *stage, n int) []verb {
	s.file("log.txt", prose(n))
	s.file("jobs.yaml", "- {id: j, prompt: Hi, contract: [cat, log.txt]}")
	s.file("talk.sh", "cat log.txt; sleep 60")
	return []verb{
		{line: "jobs run jobs.yaml", want: `"accepted":1`},
		{line: "supervise start -- sh talk.sh", save: "handle.json", once: true},
		{line: "supervise inspect handle.json", want: "running"},
		{line: "supervise cancel handle.json", once: true},
		{line: "supervise adopt handle.json"},
	}
}
