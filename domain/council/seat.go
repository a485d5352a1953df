package council

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// maxOutput caps each reply of a model, in tokens, unless its entry has a cap.
const maxOutput = 8192

// callFor returns how an agent's models are asked, with the prompt still to come.
func (s *session) callFor(id string, writes bool) (call route.Call, err error) {
	if s.Runner.Consent != nil {
		if call.Consent, err = s.Runner.Consent(s.definition.Consent); err != nil {
			return call, err
		}
	}
	member := s.Agents[id]
	var ids []string
	if x := member.Executor; x != nil {
		ids, call.Timeout, call.Harness = []string{x.Model}, x.Timeout, &harness.Request{Dir: s.Worktree.Dir}
		if !writes {
			call.Harness.Sandbox = harness.ReadOnly
		}
	} else {
		alias := s.Aliases[member.Alias]
		usable, _ := alias.Usable(s.Policy.Limits)
		for _, c := range usable {
			ids = append(ids, c.ID())
		}
		call.Retry.Tries = max(alias.MaxAttempts/max(len(ids), 1), 1)
	}
	if call.Models, err = s.Registry.Resolve(ids); err != nil {
		return call, err
	}
	for i := range call.Models {
		e := &call.Models[i]
		// The user's registry may have changed since the gates were laid out.
		if e.IsHarness() != (member.Executor != nil) {
			return call, fmt.Errorf("%s cannot serve here: an alias holds HTTP models, and agentExecutors names coding CLIs", e.ID)
		}
		e.MaxOutput = cmp.Or(e.MaxOutput, maxOutput)
	}
	call.Request.Messages = []*llm.Message{llm.UserText("?")}
	return call, nil
}

// screen refuses a plan with an agent that has no model to try.
func (s *session) screen(ctx context.Context, limit money.USD) error {
	screened := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(s.Agents)) {
		x, alias := s.Agents[id].Executor, s.Agents[id].Alias
		// Looking at a CLI runs it, and a program that the project names must wait for the host gate.
		if x != nil && x.Command != "" || x == nil && screened[alias] {
			continue
		}
		call, err := s.callFor(id, s.writes(id))
		if call.Budget = budget.NewAccount(limit, budget.Cost{}); x == nil {
			screened[alias] = true
		} else if err == nil {
			call.Harness.Dir = s.Root // There is no worktree yet.
		}
		if err == nil {
			_, err = s.Router.Check(ctx, call)
		}
		if err != nil {
			return fmt.Errorf("agent %q: %w", id, err)
		}
	}
	return nil
}

// seat is an agent, ready to work at one node.
type seat struct {
	// skipped are the candidates that will not be tried, as JSON for an event.
	skipped json.RawMessage
	ask     asker
}

// asker returns an answer as JSON, or a [miss] for an end that is the agent's own.
type asker func(ctx context.Context, key, prompt string) (json.RawMessage, error)

func (s *seat) answer(ctx context.Context, key, prompt string, into *Answer) error {
	raw, err := s.ask(ctx, key, prompt)
	_, noModel := errors.AsType[*route.NoModelError](err)
	switch {
	case noModel && !route.NeedsFunds(err) || errors.Is(err, durable.ErrLost):
		return miss{error: err}
	case err != nil:
		return err
	}
	if err := json.Unmarshal(raw, into); err != nil {
		return miss{err, true}
	}
	return nil
}

func (w *walk) seat(ctx context.Context, n *Node, id string) (*seat, error) {
	call, err := w.callFor(id, n.Writes)
	if err != nil {
		return nil, err
	}
	if w.Agents[id].Executor != nil {
		return &seat{ask: w.onHost(n, id, call)}, nil
	}
	ask, err := w.inLoop(n, id, call)
	return &seat{skipped: w.skipped(ctx, w.Agents[id].Alias, call), ask: ask}, err
}

// skipped returns the candidates of an alias that lack a capability or a key, as far as an event holds them.
func (w *walk) skipped(ctx context.Context, name string, call route.Call) json.RawMessage {
	alias := w.Aliases[name]
	_, all := alias.Usable(w.Policy.Limits)
	skips, _ := w.Router.Check(ctx, call) // The call itself reports a fault.
	for _, skip := range skips {
		all = append(all, alias.selection(skip.ID, "error", skip.Detail))
	}
	// Half an event's room, since its encoding may be the longer one.
	for ; len(all) > 0; all = all[:len(all)/2] {
		if list, _ := json.Marshal(all); len(list) <= event.MaxPayloadBytes/2 { // It always encodes.
			return list
		}
	}
	return nil
}

// onHost has a coding CLI do an agent's work.
func (w *walk) onHost(n *Node, id string, call route.Call) asker {
	return func(ctx context.Context, key, prompt string) (json.RawMessage, error) {
		call.Schema, call.Request = answerSchema(n.Judges, true), llm.Request{Messages: []*llm.Message{llm.UserText(w.role(n, id) + "\n\n" + prompt)}}
		attempt, err := w.unit.Call(ctx, w.Router, durable.Call{Call: call, Key: key})
		switch {
		case err != nil:
			return nil, err
		case attempt.Err != nil:
			return nil, miss{attempt.Err, route.IsVerdict(attempt.Err.Kind)}
		}
		return attempt.Structured, nil
	}
}

// inLoop has our own tool loop do an agent's work.
func (w *walk) inLoop(n *Node, id string, call route.Call) (asker, error) {
	calls := w.Policy.Limits.ToolCalls
	cfg := agent.Config{
		Router: w.Router, Models: call.Models, Consent: call.Consent, Retry: call.Retry,
		System: w.role(n, id), Request: llm.Request{User: Kind + ":" + w.id}, MaxDepth: cmp.Or(calls, agent.NoRounds), MaxCalls: calls,
	}
	if calls > 0 {
		if err := w.equip(&cfg, n, id); err != nil {
			return nil, err
		}
	}
	worker, err := agent.New(cfg)
	return func(ctx context.Context, key, prompt string) (json.RawMessage, error) {
		result, err := worker.SessionIn(w.unit, key).Send(ctx, agent.Input{Text: prompt, Schema: answerSchema(n.Judges, false)})
		switch {
		case result.Stop == agent.DepthLimit:
			return nil, miss{fmt.Errorf("it wanted more than %d tool calls (maxToolCallsPerAgent)", calls), true}
		case err != nil && result.Stop.Settled():
			// The router has already spent the allowance for a server's faults.
			return nil, miss{fmt.Errorf("%s: %w", result.Model, err), result.Stop != agent.Failed}
		}
		return result.Structured, err
	}, err
}
