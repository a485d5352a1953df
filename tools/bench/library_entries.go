package main

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/sqlite"
	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/adapters/wire/chat"
	"github.com/llm-kit-go/llm-kit/adapters/wire/messages"
	"github.com/llm-kit-go/llm-kit/adapters/wire/wiretest"
	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/policy"
	"github.com/llm-kit-go/llm-kit/domain/protect"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

func entries() []entry {
	all := []entry{
		{"`kit.LoadRegistry`", "models", 100, loadRegistry},
		{"`kit.LoadJobs`", "jobs, each needing two", 500, loadJobs},
		{"`agent.New` and `Query`", "tools", 50, agentWithTools},
		{"`Agent.Query`", "rounds of tools", 50, agentRounds},
		{"`Agent.Query`", "tool calls in a round", 50, agentCalls},
		{"`Session.Query`, one more turn", "turns in memory", 50, oneMoreTurn(false)},
		{"`Agent.Session` and `Query`, one more turn", "stored turns", 50, oneMoreTurn(true)},
		{"`Engine.Resume` and `Work`", "recorded steps", 200, resumeSteps},
		{"`schema.Compile`", "properties", 200, compileSchema},
		{"`Schema.Check`", "objects in an answer", 200, checkAnswer},
		{"`Schema.Repair`", "objects in an answer", 200, repairAnswer},
		{"`canon.Format`", "properties", 200, formatJSON},
		{"`event.ReadAll` and `ValidateStream`", "events", 500, readEvents},
		{"`Redactor.Add` and `String`, on 100 KB", "known keys", 20, redactKeys},
		{"`policy.ParseDenials`", "rules", 50, parseDenials},
		{"`Rules.Seal`", "files", 2000, sealFiles},
		{"`Server.Translate`, messages to chat", "turns of an agent", 97, translate(messages.Server{}, "ollama")},
		{"`Server.Translate`, chat to messages", "turns of an agent", 97, translate(chat.Server{}, "anthropic")},
	}
	for _, d := range wiretest.All() {
		dialect := wiretest.Endpoint(d.Kind).Dialect
		all = append(all, entry{fmt.Sprintf("`Codec.Append`, %s", dialect), "new messages of 1 KB", 100, encodeRequest(d)},
			entry{fmt.Sprintf("`wire.Decode`, %s", dialect), "pieces of a stream", 500, decodeStream(d)})
	}
	return all
}

func (s *stage) env() kit.Env {
	return kit.Env{Dir: s.dir, Vars: []string{"HOME=" + s.dir, "MODEL_ENDPOINTS_REGISTRY=" + filepath.Join(s.dir, "..", "registry.yaml")}}
}

func (s *stage) store() *sqlite.Store {
	db, err := sqlite.Open(s.ctx, filepath.Join(s.dir, "store.db"))
	if s.note(err); err == nil {
		s.cleanUps = append(s.cleanUps, func() { _ = db.Close() })
	}
	return db
}

func loadRegistry(s *stage, n int) func() error {
	s.registry(n)
	return func() error {
		_, err := kit.LoadRegistry(s.env())
		return err
	}
}

func loadJobs(s *stage, n int) func() error {
	s.registry(1)
	manyJobs(s, n)
	registry, err := kit.LoadRegistry(s.env())
	s.note(err)
	return func() error {
		_, err := kit.LoadJobs(s.env(), registry, filepath.Join(s.dir, "jobs.yaml"), nil)
		return err
	}
}

// query makes an agent with so many tools, whose model takes these steps and then says "done".
func query(s *stage, tools int, steps ...llmtest.Step) error {
	cfg := agent.Config{Model: llmtest.New(append(steps, llmtest.Text("done"))...), MaxDepth: len(steps) + 1}
	result := prose(1)
	for i := range tools {
		cfg.Tools = append(cfg.Tools, agent.NewTool(fmt.Sprint("t", i), "Look something up.", func(context.Context, struct{ Key string }) (string, error) {
			return result, nil
		}))
	}
	a, err := agent.New(cfg)
	if err != nil {
		return err
	}
	res, err := a.Query(s.ctx, "Look it up.")
	return expect(res.Text, "done", err)
}

const lookUp = `{"Key":"k"}`

func agentWithTools(s *stage, n int) func() error {
	return func() error { return query(s, n, llmtest.Call("t0", lookUp)) }
}

func agentRounds(s *stage, n int) func() error {
	return func() error { return query(s, 1, slices.Repeat([]llmtest.Step{llmtest.Call("t0", lookUp)}, n)...) }
}

func agentCalls(s *stage, n int) func() error {
	return func() error {
		return query(s, 1, llmtest.Calls(slices.Repeat([]llm.ToolCall{llmtest.Use("t0", lookUp)}, n)...))
	}
}

// oneMoreTurn takes each turn of a stored session on a new value, as a server does. There
// are several sessions, so that the turns which are timed lengthen none by much.
func oneMoreTurn(stored bool) func(*stage, int) func() error {
	return func(s *stage, n int) func() error {
		answer := prose(1)
		cfg := agent.Config{Model: llmtest.New(llmtest.Text(answer).Forever())}
		sessions := make([]*agent.Session, 64)
		if stored {
			cfg.Store, sessions = s.store(), sessions[:4]
		}
		a, err := agent.New(cfg)
		turns := 0
		turn := func() error {
			i := turns % len(sessions)
			if turns++; stored || sessions[i] == nil {
				sessions[i] = a.Session(strconv.Itoa(i))
			}
			res, err := sessions[i].Query(s.ctx, "And then?")
			return expect(res.Text, answer, err)
		}
		for s.note(err); s.err == nil && turns < n*len(sessions); {
			s.note(turn())
		}
		return turn
	}
}

func resumeSteps(s *stage, n int) func() error {
	engine, result, done := durable.New(s.store(), redact.New()), prose(1), 0
	work := func(run *durable.Run, err error) error {
		if err != nil {
			return err
		}
		defer run.Close()
		err = run.Work(s.ctx, durable.Pass{}, func(ctx context.Context, u *durable.Unit) (_ durable.Verdict, err error) {
			for i := 0; i < n && err == nil; i++ {
				_, err = durable.Step(ctx, u, strconv.Itoa(i), func(context.Context, *durable.Facts) (string, error) {
					done++
					return result, nil
				})
			}
			return durable.Verdict{State: durable.Waiting}, err
		})
		return expect(done, n, err)
	}
	if s.err == nil {
		s.note(work(engine.Create(s.ctx, durable.Spec{ID: "r", Kind: "bench", Cap: money.Unlimited, Units: []string{"u"}})))
	}
	return func() error { return work(engine.Resume(s.ctx, "r")) }
}

func compileSchema(_ *stage, n int) func() error {
	text, _ := wideSchema(n)
	return func() error {
		_, err := schema.Compile([]byte(text))
		return err
	}
}

// listOf returns the schema of a list of distinct objects, and n such objects with a comma after each.
func listOf(s *stage, n int) (list *schema.Schema, items string) {
	list, err := schema.Compile([]byte(`{"type":"array","uniqueItems":true,"items":{"type":"object","required":["id"],` +
		`"properties":{"id":{"type":"integer"},"text":{"type":"string","pattern":"^Order"}}}}`))
	s.note(err)
	return list, each(n, `{"id":%[1]d,"text":"Order %[1]d was charged twice"},`)
}

func checkAnswer(s *stage, n int) func() error {
	list, items := listOf(s, n)
	return func() error { return list.Check([]byte("[" + items + `{"id":-1}]`)) }
}

func repairAnswer(s *stage, n int) func() error {
	list, items := listOf(s, n)
	return func() error {
		return expect(list.Repair("```json\n["+items+"]\n```").Text, "["+strings.TrimSuffix(items, ",")+"]", nil)
	}
}

func formatJSON(_ *stage, n int) func() error {
	text, _ := wideSchema(n)
	return func() error {
		formatted, err := canon.Format([]byte(text))
		return expect(len(formatted), len(text), err)
	}
}

func readEvents(_ *stage, n int) func() error {
	lines := each(n, `{"schema":"`+event.V1+`","seq":%[1]d,"identity":{"run_id":"r","unit_id":"u%[1]d"},"source":{"plugin":"bench"},`+
		`"event":"bench:note","at":"2026-01-01T00:00:00Z","payload":{"text":"Order %[1]d was charged twice"}}`+"\n")
	return func() error {
		events, err := event.ReadAll(strings.NewReader(lines))
		if err == nil {
			err = event.ValidateStream(events)
		}
		return expect(len(events), n, err)
	}
}

func redactKeys(_ *stage, n int) func() error {
	keys := strings.Fields(each(n, "known-%d-by-its-value "))
	text := prose(100) + keys[n-1]
	return func() error {
		r := redact.New()
		for _, key := range keys {
			r.Add(key)
		}
		return expect(strings.Contains(r.String(text), keys[n-1]), false, nil)
	}
}

func parseDenials(_ *stage, n int) func() error {
	list := each(n, "Bash(tool%d run *), ") + "Agent"
	return func() error {
		_, err := policy.ParseDenials(list)
		return err
	}
}

func sealFiles(_ *stage, n int) func() error {
	paths, content := strings.Fields(each(n/2, "src/d%[1]d/f.go src/d%[1]d/f_test.go ")), []byte(prose(1))
	rules := protect.Rules{Tests: true, Globs: []string{"**/testdata/**", "*.golden"}}
	return func() error {
		return expect(len(rules.Seal(paths, func(string) ([]byte, bool) { return content, true })), n/2, nil)
	}
}

// translate does to a request what the front door does, for a model of the given kind.
func translate(server wire.Server, kind string) func(*stage, int) func() error {
	return func(_ *stage, n int) func() error {
		body, to := gatewayLoad{prompt: "Go on.", turns: n}.body(server == messages.Server{}), wiretest.Endpoint(kind)
		codec, out := wiretest.Codec(to), []byte(nil)
		return func() error {
			var in wire.Inbound
			if err := in.Inspect(body, nil); err != nil {
				return err
			}
			call, _, err := server.Translate(&in)
			if err != nil {
				return err
			}
			req, err := call.For(to.Dialect)
			if req.MaxTokens = in.MaxTokens; err == nil {
				out, err = codec.Append(out[:0], req)
			}
			return expect(bytes.Contains(out[max(len(out)-200, 0):], []byte("Go on.")), true, err)
		}
	}
}

func encodeRequest(d wiretest.Dialect) func(*stage, int) func() error {
	return func(_ *stage, n int) func() error {
		codec, text, out := wiretest.Codec(wiretest.Endpoint(d.Kind)), prose(1), []byte(nil)
		return func() (err error) {
			req := llm.Request{MaxTokens: 100}
			for range n / 2 {
				req.Messages = append(req.Messages, llm.UserText(text), llm.AssistantText(text))
			}
			out, err = codec.Append(out[:0], req)
			return expect(len(out) > n*len(text), true, err)
		}
	}
}

func decodeStream(d wiretest.Dialect) func(*stage, int) func() error {
	return func(_ *stage, n int) func() error {
		pieces := strings.Fields(each(n, "word%d "))
		codec, stream, want := wiretest.Codec(wiretest.Endpoint(d.Kind)), d.Say(pieces...), strings.Join(pieces, "")
		return func() error {
			got := ""
			for ev, err := range wire.Decode(strings.NewReader(stream), codec.NewDecoder()) {
				if err != nil {
					return err
				} else if ev.Response != nil {
					got = ev.Response.Message.Text()
				}
			}
			return expect(got, want, nil)
		}
	}
}
