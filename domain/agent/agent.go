// Package agent is the tool loop: a model is asked, the tools that it chooses
// are run, and so on until it answers. The host knows no domain. Tools and
// plugins bring that.
//
// An [Agent] holds what does not change, and a [Session] one conversation: in
// memory, in a store, or inside a unit of somebody else's durable run.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// NoRounds is the MaxDepth that lets no tool run.
const NoRounds = -1

// Config describes an [Agent]. Only a model is required.
type Config struct {
	// Model answers. Give either it, or Router and Models.
	Model llm.Model
	// Price is what Model's tokens cost. Without it no cost is known.
	Price *budget.Price

	// Router calls the first of Models that can answer.
	Router  *route.Router
	Models  []route.Entry
	Consent route.Consent
	Retry   route.Retry
	Gate    *route.Gate
	// Remedy, if set, says how to mend what ended a turn on that model, or returns "".
	// Its words join the error. With Model, nil means advice in terms of this struct.
	Remedy func(context.Context, route.Entry, error) string

	// System opens the system prompt, and ${date} in it is today's date. Empty
	// means a short general one. Plugins add their sections after it.
	System string
	// Request holds the settings of every call, such as MaxTokens and
	// Temperature. The loop fills in the rest.
	Request llm.Request

	Tools   []Tool
	Plugins []Plugin
	// Allow, unless nil, names the only tools to offer. Deny names tools to
	// withhold, and wins. Approve names further tools that need approval. A name
	// that no tool has is an error.
	Allow, Deny, Approve []string

	// MaxDepth caps the rounds of tool calls in one turn. Zero means 8.
	MaxDepth int
	// MaxCalls caps the tool calls in one turn, as MaxDepth caps their rounds. Zero means no cap.
	MaxCalls int
	// MaxParallel is how many calls of a round run at once. Zero means 8.
	MaxParallel int
	// MaxResultBytes is the size past which a result loses its middle. Zero means 64 KiB.
	MaxResultBytes int
	// CallTimeout limits each request to a model. Zero means 10 minutes.
	CallTimeout time.Duration
	// ToolTimeout limits each tool that has no limit of its own. Zero means 2 minutes.
	ToolTimeout time.Duration
	Compaction  Compaction

	// Budget caps what one session may spend. Zero means no cap, except that a
	// stored session keeps the one it has. Inside a unit, the run's cap holds instead.
	Budget money.USD
	// Store, if set, keeps sessions, so that they outlive the process.
	Store store.Store
	// Recent is for a program that makes a new agent for each turn: those that share
	// one are spared reading stored sessions again. Nil means one of the agent's own.
	Recent *Recent
	// OnEvent, if set, sees every event but the deltas. One session's events
	// come one at a time. A panic in it is ignored.
	OnEvent func(context.Context, Event)
	// OnlyEvents, if set, keeps OnEvent to these types and the [Error] that comes with
	// one. That spares redacting a long prompt or result for a preview that no one reads.
	OnlyEvents []EventType
}

// Agent is a model with its tools. It is safe for concurrent use.
type Agent struct {
	cfg      Config
	tools    toolbox
	redactor *redact.Redactor
	engine   *durable.Engine
}

// New checks cfg and returns its agent. It calls no model and no tool.
func New(cfg Config) (*Agent, error) {
	if err := cfg.check(); err != nil {
		return nil, fmt.Errorf("agent: %w", err)
	}
	if model := cfg.Model; model != nil {
		open := func(context.Context, route.Entry) (route.Backend, error) { return route.Backend{Model: model}, nil }
		name := "model"
		if named, ok := model.(llm.Named); ok {
			name = cmp.Or(named.Name(), name)
		}
		if cfg.Remedy == nil {
			cfg.Remedy = remedyInGo
		}
		entry, _ := route.NewEntry(name, "custom", name)
		// Whether it takes an effort is for the model to say.
		entry.Price, entry.Effort = cfg.Price, llm.EffortTopLevel
		cfg.Router, cfg.Models = route.New(route.Config{Open: open}), []route.Entry{entry}
	}
	cfg.MaxDepth = max(cmp.Or(cfg.MaxDepth, 8), 0)
	cfg.Recent = cmp.Or(cfg.Recent, &Recent{})
	cfg.MaxParallel = cmp.Or(cfg.MaxParallel, 8)
	cfg.MaxResultBytes = cmp.Or(cfg.MaxResultBytes, 64<<10)
	cfg.CallTimeout = cmp.Or(cfg.CallTimeout, 10*time.Minute)
	cfg.ToolTimeout = cmp.Or(cfg.ToolTimeout, 2*time.Minute)

	a := &Agent{cfg: cfg, redactor: cfg.Router.Redactor()}
	if err := a.tools.fill(&cfg); err != nil {
		return nil, fmt.Errorf("agent: %w", err)
	}
	if cfg.Store != nil {
		a.engine = durable.New(cfg.Store, a.redactor)
	}
	return a, nil
}

func (c *Config) check() error {
	harness := slices.IndexFunc(c.Models, func(e route.Entry) bool { return e.IsHarness() })
	switch {
	case c.Model == nil && (c.Router == nil || len(c.Models) == 0):
		return errors.New("no model: set Model, or Router and Models")
	case c.Model != nil && (c.Router != nil || len(c.Models) > 0):
		return errors.New("set either Model, or Router and Models")
	case harness >= 0:
		return fmt.Errorf("model %s is a coding CLI, which runs a loop of its own: name an HTTP model", c.Models[harness].ID)
	case c.Model != nil && c.Budget > 0 && c.Budget != money.Unlimited && c.Price == nil:
		return errors.New("a Budget needs the model's Price")
	case c.MaxCalls < 0 || c.MaxParallel < 0 || c.MaxResultBytes < 0 || c.CallTimeout < 0 || c.ToolTimeout < 0 || c.Budget < 0 || c.Compaction.MaxTurns < 0:
		return errors.New("a limit is negative")
	}
	return nil
}

func (c *Config) limit() money.USD { return cmp.Or(c.Budget, money.Unlimited) }

// Query answers one prompt in a session of its own. See [Session.Query].
func (a *Agent) Query(ctx context.Context, prompt string) (*Result, error) {
	return a.Session("").Query(ctx, prompt)
}

// Stream is [Agent.Query] as it happens. See [Session.Stream].
func (a *Agent) Stream(ctx context.Context, prompt string) iter.Seq2[Event, error] {
	return a.Session("").Stream(ctx, prompt)
}

// Tools returns the names of the tools that the model is offered, in order.
func (a *Agent) Tools() []string { return slices.Clone(a.tools.names) }

// Close closes the plugins that can be closed, last first.
func (a *Agent) Close() error {
	var errs []error
	for _, p := range slices.Backward(a.cfg.Plugins) {
		if closer, ok := p.(io.Closer); ok {
			if err := closer.Close(); err != nil {
				errs = append(errs, fmt.Errorf("plugin %s: %w", p.Name(), err))
			}
		}
	}
	return errors.Join(errs...)
}
