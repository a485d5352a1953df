package faults

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// work is a verb that makes the calls [[1]], [[2]] and [[3]] in turn, and then ends.
type work struct {
	name  string
	files func(*machine)
	stdin string
	start []string
	// resume are the commands that go on, and hint is how the verb names the first.
	resume [][]string
	hint   string
	// drains means that a first Ctrl-C waits for the running call.
	drains bool
	// writes means that it has files beside the store.
	writes bool
	// result returns what must hold each answer in the end.
	result func(*machine) string
}

var works = []work{{
	name: "jobs", drains: true, writes: true, hint: "llm-kit jobs resume r",
	files: func(m *machine) {
		m.Write("jobs.yaml", `{defaults: {models: m, contract: "true"}, jobs: [{id: a, prompt: "[[1]]"}, {id: b, prompt: "[[2]]"}, {id: c, prompt: "[[3]]"}]}`)
	},
	start: []string{"jobs", "run", "jobs.yaml", "--run-id", "r"}, resume: [][]string{{"jobs", "resume", "r"}},
	result: func(m *machine) string { return m.Run("jobs", "status", "r").Exits(0).Stdout },
}, {
	name: "coding jobs", drains: true, writes: true, hint: "llm-kit jobs resume r",
	files: func(m *machine) {
		m.Write("jobs.yaml", `{defaults: {models: m, contract: "true", tools: workspace, sandbox: host, workspace: {isolate: true, allow_unchanged: true}},
jobs: [{id: a, prompt: "[[1]]"}, {id: b, prompt: "[[2]]"}, {id: c, prompt: "[[3]]"}]}`)
		m.CommitAll(".")
	},
	start: []string{"jobs", "run", "jobs.yaml", "--run-id", "r"}, resume: [][]string{{"jobs", "resume", "r"}},
	result: func(m *machine) string { return m.Run("jobs", "status", "r").Exits(0).Stdout },
}, {
	name: "pipeline", drains: true, writes: true, hint: "llm-kit pipeline run p.yaml",
	files: func(m *machine) {
		m.Write("in.csv", "text\n[[1]]\n[[2]]\n[[3]]\n")
		m.Write("p.yaml", "{input: in.csv, output: out.csv, models: m, concurrency: 1, steps: [{id: say, prompt: '${text}'}]}")
	},
	start: []string{"pipeline", "run", "p.yaml"}, resume: [][]string{{"pipeline", "run", "p.yaml"}},
	result: func(m *machine) string { return m.Read("out.csv") },
}, {
	name: "orchestrate", writes: true, hint: "llm-kit orchestrate resume r", files: writeCouncil,
	start:  []string{"orchestrate", "run", "Finish", "--run-id", "r", "--allow-gates", "plan,host,write,commit"},
	resume: [][]string{{"orchestrate", "resume", "r"}},
	result: func(m *machine) string { return m.Run("orchestrate", "export", "r").Exits(0).Stdout },
}, {
	name: "chat", hint: "--session r --resume", files: func(*machine) {},
	stdin: "[[1]]\n[[2]]\n[[3]]\n", start: []string{"chat", "-m", "m", "--session", "r"},
	resume: [][]string{{"chat", "-m", "m", "--session", "r", "--resume"}, {"chat", "-m", "m", "--session", "r", "[[3]]"}},
}}

func writeCouncil(m *machine) {
	m.Write(".agent-kit/orchestrator.json", `{"schemaVersion": 1, "enabled": true, "mutationAgents": ["c"], "verify": ["test -f done"],
"providers": {"own": {"kind": "vllm", "baseUrl": "`+m.url+`/v1", "capabilities": ["text", "tools"]}},
"modelAliases": {"balanced": {"candidates": [{"provider": "own", "model": "m"}]}}, "sandbox": {"provider": "host", "allowHostMutations": true}}`)
	var agents []string
	for i, id := range []string{"a", "b", "c"} {
		m.Write(id+".md", fmt.Sprintf("[[%d]]", i+1))
		agents = append(agents, fmt.Sprintf(`{"id": %q, "skills": ["work"], "file": "%[1]s.md"}`, id))
	}
	m.Write(".agent-kit/agent-roster.json", `{"schemaVersion": 1, "id": "t", "stack": "sh", "required": true, "defaultWorkflow": "fix",
"agents": [`+strings.Join(agents, ",")+`], "workflows": [{"id": "fix", "sequence": ["a", "b", "c"], "council": [], "requiredOutputs": ["it"]}]}`)
	m.CommitAll(".")
}

func (w work) command(m *machine) *exec.Cmd {
	cmd := m.Command(w.start...)
	cmd.Stdin = strings.NewReader(w.stdin)
	return cmd
}

// midway starts the work, and returns once its second call is in flight.
func (w work) midway(m *machine) *process {
	p := m.launch(w.command(m))
	p.await("the second call arrives", func() bool { return closed(m.reached) })
	return p
}

// again starts from the beginning work that never began.
func (w work) again(m *machine) {
	m.release()
	m.launch(w.command(m)).exits(0)
}

// goOn resumes the work.
func (w work) goOn(m *machine) {
	m.release()
	for _, args := range w.resume {
		m.Run(args...).Exits(0)
	}
}

// Each fault leaves the work complete. Lost is how often it may cost the second call.
var faults = []struct {
	name   string
	lost   int
	strike func(*machine, work)
}{
	{"full at the start", 0, func(m *machine, w work) {
		free := m.fill()
		m.launch(w.command(m)).exits(3, "free some space")
		free()
		w.again(m)
	}},
	{"full midway", 1, func(m *machine, w work) {
		p := w.midway(m)
		free := m.fill()
		m.release()
		p.exits(3, "free some space", w.hint)
		free()
		w.goOn(m)
	}},
	{"full midway, with the store elsewhere", 1, func(m *machine, w work) {
		m.Env = append(m.Env, "LLM_KIT_STORE="+m.t.TempDir()+"/store.db")
		p := w.midway(m)
		free := m.fill()
		if m.release(); !w.writes {
			p.exits(0)
			return
		}
		p.exits(3, "free some space", w.hint)
		free()
		w.goOn(m)
	}},
	{"read-only", 0, func(m *machine, w work) {
		undo := m.protect()
		m.launch(w.command(m)).exits(3, "read-only", "--store")
		undo()
		w.again(m)
	}},
	{"read-only before a resume", 1, func(m *machine, w work) {
		p := w.midway(m)
		ok(m.t, p.Process.Kill())
		p.exits(-1)
		undo := m.protect()
		m.launch(m.Command(w.resume[0]...)).exits(3, "cannot be written")
		undo()
		w.goOn(m)
	}},
	{"stderr closed", 0, func(m *machine, w work) {
		m.release()
		cmd := w.command(m)
		cmd.Stderr = m.brokenPipe()
		m.launch(cmd).exits(0)
	}},
	{"stdout closed", 0, func(m *machine, w work) {
		m.release()
		cmd := w.command(m)
		cmd.Stdout = m.brokenPipe()
		m.launch(cmd).exits(3, "Nothing reads")
		if w.stdin != "" { // A conversation stops at the first answer that nobody reads.
			m.Pipe("[[2]]\n[[3]]\n", w.start...).Exits(0)
		}
	}},
	{"Ctrl-C", 1, func(m *machine, w work) {
		p := w.midway(m)
		if p.interrupt(); w.drains {
			p.awaitText("Ctrl-C")
			m.release()
		}
		p.exits(130, w.hint)
		if w.goOn(m); w.drains && m.timesAsked("2") > 1 {
			m.t.Error("the call that was let finish was made again")
		}
	}},
	{"Ctrl-C twice", 1, func(m *machine, w work) {
		p := w.midway(m)
		if p.interrupt(); w.drains {
			p.awaitText("Ctrl-C")
		}
		_ = p.Process.Signal(os.Interrupt) // It may have ended already.
		p.exits(130, w.hint)
		w.goOn(m)
	}},
}

func TestWorkOutlastsItsMachinesFaults(t *testing.T) {
	t.Parallel()
	for _, w := range works {
		for _, f := range faults {
			t.Run(w.name+"/"+f.name, func(t *testing.T) {
				m := newMachine(t)
				w.files(m)
				f.strike(m, w)
				if first, second := m.timesAsked("1"), m.timesAsked("2"); first != 1 || second < 1 || second > 1+f.lost || m.timesAsked("3") == 0 {
					t.Errorf("calls: %v", m.asked)
				}
				for i := 1; w.result != nil && i <= 3; i++ {
					if result := w.result(m); !strings.Contains(result, fmt.Sprint("re ", i)) {
						t.Errorf("answer %d is not in: %.2000s", i, result)
					}
				}
			})
		}
	}
}

func TestAskNeedsNoDiskAndOwnsUpToALostAnswer(t *testing.T) {
	m := newMachine(t)
	ask := func(prompt string) *exec.Cmd { return m.Command("ask", "-m", "m", prompt) }
	undo := m.protect()
	m.launch(ask("[[1]]")).exits(0, "re 1")
	undo()

	free := m.fill()
	for _, flags := range []string{"", "--no-stream"} {
		cmd := ask("[[1]]")
		cmd.Args = append(cmd.Args, strings.Fields(flags)...)
		cmd.Stdout = m.create("answer.txt")
		m.launch(cmd).exits(1, "free some space")
	}
	free()

	cmd := ask("[[1]]")
	cmd.Stdout = m.brokenPipe()
	m.launch(cmd).exits(1, "Nothing reads")

	p := m.launch(ask("[[2]]"))
	p.await("the call arrives", func() bool { return closed(m.reached) })
	p.interrupt()
	p.exits(130)
}
