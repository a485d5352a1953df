package stored

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

// A case is paused by the version that makes a store, and finished by every later
// one. So what pause leaves may never change: for something new, add a case.
var cases = []struct {
	name          string
	pause, finish func(*site)
}{
	{"jobs", pauseJobs, finishJobs},
	{"coding jobs", pauseCoding, finishCoding},
	{"pipeline", pausePipeline, finishPipeline},
	{"pipeline with a batch", pauseBatch, finishBatch},
	{"councils", pauseCouncils, finishCouncils},
	{"chat", pauseChat, finishChat},
	{"front door", pauseDoor, finishDoor},
	{"server", pauseServer, finishServer},
}

// furnish writes what all cases share: the models, and a repository with a council.
func furnish(s *site) {
	const model = "base_url: http://" + modelAddr + "/v1, model: m, price: {input: 1, output: 1, cache_write: 1}"
	s.Write("../models.yaml", "models:\n  m: {"+model+", routing: {group: writer}}\n  batched: {kind: openai, key_env: TEST_KEY, "+model+"}\n")
	s.Write(".gitignore", "*.yaml\n*.csv\nask.sh\n")
	s.Write(".agent-kit/orchestrator.json", `{"schemaVersion": 1, "enabled": true, "mutationAgents": ["coder"], "verify": ["test -f work.txt"],
"modelAliases": {"balanced": {"candidates": [{"provider": "own", "model": "m", "price": {"input": 1, "output": 1}}]}},
"providers": {"own": {"kind": "vllm", "baseUrl": "http://`+modelAddr+`/v1", "capabilities": ["text", "tools"]}},
"sandbox": {"provider": "host", "allowHostMutations": true}}`)
	s.Write(".agent-kit/agent-roster.json", `{"schemaVersion": 1, "id": "t", "stack": "sh", "required": true, "defaultWorkflow": "fix",
"agents": [{"id": "planner", "skills": ["plan"]}, {"id": "coder", "skills": ["code"]}, {"id": "reviewer", "skills": ["review"]}],
"workflows": [{"id": "fix", "sequence": ["planner", "coder"], "council": ["reviewer"], "requiredOutputs": ["the cause"]}]}`)
	s.tool("sh", "-ec", "git init -q -b main --template=; git config user.name Test; git config user.email test@example.test; git add .; git commit -qm Begin")
}

func pauseJobs(s *site) {
	s.Write("ask.sh", `[ -z "$JOB_KIT_INTERRUPT_ID" ] || exec grep -q '"input":"yes"' "$JOB_KIT_INTERRUPT_RESOLUTION"
echo '{"schema": "job-kit.interrupt-request/v1", "kind": "sign-off", "request_schema": {"enum": ["yes"]}, "payload": {}}' >"$JOB_KIT_INTERRUPT_REQUEST"`)
	s.Write("jobs.yaml", `
defaults: {models: m, contract: "true"}
jobs:
  - {id: first, prompt: "[[first]]"}
  - {id: asks, prompt: "[[asks]]", contract: sh ask.sh}
  - {id: lost, prompt: "[[lost]]"}
  - {id: later, needs: [first, lost], prompt: "${first} [[later]]"}`)
	s.crashAt("lost", "jobs", "run", "jobs.yaml", "--run-id", "jobs")
	s.wantCalls("first", "asks")
}

func finishJobs(s *site) {
	var snap struct {
		Interrupts []struct{ ID string }
		Jobs       []struct{ Answer string }
	}
	s.Run("jobs", "status", "jobs").Exits(0).JSON(&snap)
	s.Run("jobs", "resolve", "jobs", snap.Interrupts[0].ID, "--input", `"yes"`).Exits(0)
	s.Run("jobs", "resume", "jobs").Exits(0).JSON(&snap)
	s.wantCalls("lost", "later")
	equal(s.t, "answers", fmt.Sprint(snap.Jobs), "[{re first} {re asks} {re lost} {re later}]")
}

func pauseCoding(s *site) {
	s.Write("coding.yaml", `
defaults: {models: m, tools: workspace, workspace: {isolate: true}, sandbox: host, prove: true, contract: test -f work.txt}
jobs: [{id: a, prompt: "[[code-a]]"}, {id: b, prompt: "[[code-b]]"}]`)
	s.crashAt("code-b+", "jobs", "run", "coding.yaml", "--run-id", "coding")
	s.wantCalls("code-a", "code-a+", "code-b")
}

func finishCoding(s *site) {
	s.Run("jobs", "resume", "coding").Exits(0)
	s.wantCalls("code-b+")
	equal(s.t, "what the tools wrote", s.tool("git", "show", "llm-kit/coding/a:work.txt", "llm-kit/coding/b:work.txt"), "once\nonce\n")
	s.Run("jobs", "report", "coding").Exits(0)
}

// rows returns a pipeline's input of n rows, and its output.
func rows(name string, n int) (input, output string) {
	input, output = "id,text\n", "id,text,say,_status,_error\n"
	for i := 1; i <= n; i++ {
		input += fmt.Sprintf("%d,[[%s-%[1]d]]\n", i, name)
		output += fmt.Sprintf("%d,[[%s-%[1]d]],re %[2]s-%[1]d,ok,\n", i, name)
	}
	return input, output
}

func writePipeline(s *site, name string, n int, settings string) {
	input, _ := rows(name, n)
	s.Write(name+".csv", input)
	s.Write(name+".yaml", fmt.Sprintf("{input: %s.csv, key: id, output: %[1]s-out.csv, %s, steps: [{id: say, prompt: '${text}', max_tokens: 10}]}", name, settings))
}

func pausePipeline(s *site) {
	writePipeline(s, "row", 2, "models: m, concurrency: 1")
	s.Run("pipeline", "run", "row.yaml").Exits(0)
	// A run has seen the first edit, and none the second.
	s.Write("row-out.csv", strings.Replace(s.Read("row-out.csv"), "re row-1", "edit one", 1))
	s.Run("pipeline", "run", "row.yaml").Exits(0)
	s.Write("row-out.csv", strings.Replace(s.Read("row-out.csv"), "re row-2", "edit two", 1))
	writePipeline(s, "row", 4, "models: m, concurrency: 1")
	s.setHang("row-4")
	s.crashWhen([]string{"pipeline", "run", "row.yaml"}, func() bool {
		var status struct{ Rows struct{ OK int } }
		s.Run("pipeline", "status", "row.yaml").Exits(0).JSON(&status)
		return s.isHanging() && status.Rows.OK == 3
	})
	s.setHang("")
	s.wantCalls("row-1", "row-2", "row-3")
}

func editedRows() string {
	_, output := rows("row", 4)
	return strings.NewReplacer("re row-1", "edit one", "re row-2", "edit two").Replace(output)
}

func finishPipeline(s *site) {
	s.Run("pipeline", "run", "row.yaml").Exits(0)
	s.wantCalls("row-4")
	equal(s.t, "output", s.Read("row-out.csv"), editedRows())
}

func pauseBatch(s *site) {
	writePipeline(s, "batch", 3, "models: batched, batch: true")
	before := s.usage().Held
	s.crashWhen([]string{"pipeline", "run", "batch.yaml"}, func() bool { return len(s.provider.Sizes()) > 0 && s.usage().Held > before })
	s.Held -= s.usage().Held - before // This part is freed when the batch ends.
	s.wantCalls()
}

func finishBatch(s *site) {
	close(s.ended)
	s.Run("pipeline", "run", "batch.yaml").Exits(0)
	s.wantCalls("batch-1", "batch-2", "batch-3")
	equal(s.t, "batches", fmt.Sprint(s.provider.Sizes()), "[3]")
	_, output := rows("batch", 3)
	equal(s.t, "output", s.Read("batch-out.csv"), output)
}

func pauseCouncils(s *site) {
	s.Run("orchestrate", "run", "[[early]]", "--run-id", "early", "--allow-gates", "plan,network,host").Exits(4)
	s.Run("orchestrate", "run", "[[late]]", "--run-id", "late", "--allow-gates", "plan,network,host,write").Exits(4)
	s.wantCalls("early/planner", "late/planner", "late/coder", "late/coder+", "late/reviewer")
}

func finishCouncils(s *site) {
	for _, id := range []string{"early", "late"} {
		gate := regexp.MustCompile(`--approval (\S+)`).FindStringSubmatch(s.Run("orchestrate", "approve", id).Exits(4).Stderr)[1]
		s.Run("orchestrate", "approve", id, "--approval", gate, "--allow-gates", "commit").Exits(0)
		equal(s.t, "what the tool wrote", s.tool("git", "show", "agent-kit/"+id+":work.txt"), "once\n")
		s.Run("orchestrate", "export", id).Exits(0)
	}
	s.wantCalls("early/coder", "early/coder+", "early/reviewer")
}

// turns is enough for the store to compress a session's journal.
const turns = 40

func pauseChat(s *site) {
	var prompts string
	var calls []string
	for i := range turns {
		prompts, calls = prompts+fmt.Sprintf("[[todo-%d]]\n", i), append(calls, fmt.Sprint("todo-", i), fmt.Sprint("todo-", i, "+"))
	}
	s.Write("llm_config.yaml", "{model: m, plugins: [todo]}")
	s.Pipe(prompts, "chat", "--session", "chat").Exits(0)
	s.Write("llm_config.yaml", "{model: m, plugins: [todo], tools: {approve: [todo_add]}}")
	s.Run("chat", "--session", "chat", "[[todo-last]]").Exits(4)
	s.wantCalls(append(calls, "todo-last")...)
}

func finishChat(s *site) {
	asked := regexp.MustCompile(`--approve (\S+)`).FindStringSubmatch(s.Run("chat", "--session", "chat", "--resume").Exits(4).Stderr)[1]
	equal(s.t, "answer", s.Run("chat", "--session", "chat", "--approve", asked).Exits(0).Stdout, fmt.Sprintf(`{"id":%d,"text":"todo-last","done":false}`+"\n", turns+1))
	s.wantCalls("todo-last+")
	requests := s.provider.Requests()
	equal(s.t, "tool results in the conversation", len(requests[len(requests)-1].Results), turns+1)
}

func (s *site) door() (stop func()) {
	return s.serve("127.0.0.1:"+doorPort, "llm-kit", "frontdoor", "--port", doorPort)
}

func (s *site) knock(key, call string, maxTokens int) int {
	return s.request(key, http.MethodPost, "http://127.0.0.1:"+doorPort+"/v1/chat/completions",
		fmt.Sprintf(`{"model": "writer", "max_tokens": %d, "messages": [{"role": "user", "content": "[[%s]]"}]}`, maxTokens, call))
}

func (s *site) issue(name string, args ...string) {
	s.Secrets[name] = strings.TrimSpace(s.Run(append(args, name)...).Exits(0).Stdout)
}

// A call for this many tokens, at no known cost, holds more than half of the key's cap.
const mostOfTheCap = 6000

func pauseDoor(s *site) {
	s.issue("app", "frontdoor", "keys", "create", "--total-cap", "0.01", "--group", "writer")
	s.issue("old-app", "frontdoor", "keys", "create")
	s.Run("frontdoor", "keys", "revoke", "old-app").Exits(0)
	defer s.door()()
	equal(s.t, "statuses", [2]int{s.knock("app", "door", 10), s.knock("app", "no-usage", mostOfTheCap)}, [2]int{200, 200})
	s.wantCalls("door", "no-usage")
}

func finishDoor(s *site) {
	defer s.door()()
	equal(s.t, "a revoked key", s.knock("old-app", "door", 10), http.StatusUnauthorized)
	equal(s.t, "past the cap", s.knock("app", "door", mostOfTheCap), http.StatusPaymentRequired)
	equal(s.t, "within it", s.knock("app", "door", 10), http.StatusOK)
	s.wantCalls("door")
}

func pauseServer(s *site) {
	s.issue("reader", "token", "create")
	s.issue("old-reader", "token", "create")
	s.Run("token", "revoke", "old-reader").Exits(0)
	s.Write("sent-jobs.yaml", `[{id: a, models: m, prompt: "[[sent-job]]", contract: "true"}]`)
	s.Run("jobs", "run", "sent-jobs.yaml", "--run-id", "sent", "--submit").Exits(0)
	writePipeline(s, "sent", 2, "models: m")
	var sent struct{ Run string }
	s.Run("pipeline", "run", "sent.yaml", "--submit").Exits(0).JSON(&sent)
	s.Write("../sent-run", sent.Run)
	s.wantCalls()
}

func finishServer(s *site) {
	defer s.serve(apiAddr, "llm-kit-server", "--listen", apiAddr, "--frontdoor-listen", "127.0.0.1:0")()
	pipeline := s.Read("../sent-run")
	clitest.Eventually(s.t, "the submitted runs complete", func() bool {
		return !slices.ContainsFunc(s.runs(), func(r listedRun) bool { return (r.ID == "sent" || r.ID == pipeline) && r.Status != "completed" })
	})
	s.wantCalls("sent-job", "sent-1", "sent-2")
	s.Run("runs", "fetch", pipeline, "sent-out.csv").Exits(0)
	_, output := rows("sent", 2)
	equal(s.t, "output", s.Read("sent-out.csv"), output)
	for _, r := range s.runs() {
		equal(s.t, "the API on "+r.ID, s.request("reader", http.MethodGet, "http://"+apiAddr+"/api/v1/runs/"+r.ID+"/export?format=events", ""), http.StatusOK)
	}
	equal(s.t, "a revoked token", s.request("old-reader", http.MethodGet, "http://"+apiAddr+"/api/v1/runs", ""), http.StatusUnauthorized)
}
