package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/agent/coding"
	"github.com/llm-kit-go/llm-kit/domain/completion"
	"github.com/llm-kit-go/llm-kit/domain/policy"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/schema"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// plan is how a job's models are asked. Jobs that differ only in their prompts and
// checks share one.
type plan struct {
	// legs are tried in order. Most jobs have one.
	legs []*leg
	// edits means that some model has tools that change files.
	edits bool
}

// leg is a stretch of a job's list of models, all of which are asked in the same way.
type leg struct {
	// call lacks the prompt and the directory.
	call route.Call
	// loops means that our tool loop runs, less the tools that deny names.
	loops bool
	deny  harness.Denials
	// own means that its one model has options or requirements of its own.
	own bool
}

func (l *leg) ask(system, prompt, dir string) route.Call {
	call := l.call
	call.Request.System, call.Request.Messages = system, []*llm.Message{llm.UserText(prompt)}
	if call.Harness != nil && !call.Harness.TextOnly {
		call.Harness = &harness.Request{Dir: dir, Controls: call.Harness.Controls}
	}
	return call
}

// planKey holds all that decides a job's plan.
func planKey(j *Job) string {
	key, _ := json.Marshal([]any{j.Models, j.Schema, j.Options, j.Requirements, j.ModelOptions, j.ModelRequirements, j.Directory, j.Tools})
	return string(key) // If this failed, so will storing the job.
}

// plan makes sure, before any spend, that the job has a model to try. Base holds
// what all calls of the pass share.
func (s *session) plan(ctx context.Context, j *Job, base route.Call) (*plan, error) {
	entries, err := s.Registry.Resolve(j.Models)
	if err != nil {
		return nil, err
	}
	if j.Schema != nil {
		if base.Schema, err = schema.Compile(j.Schema); err != nil {
			return nil, err
		}
	}
	if s.elsewhere {
		return &plan{}, nil // Its keys and coding CLIs are not to be found here.
	}
	var (
		p       plan
		skipped []route.Skip
	)
	for _, e := range route.InTurn(entries) {
		l, err := newLeg(j, s.def.DisallowedTools, e, base, slices.ContainsFunc(entries, isHarness))
		if err != nil {
			return nil, err
		}
		skip, err := s.screen(ctx, j, l)
		if err != nil {
			return nil, err
		}
		if skip != nil {
			skipped = append(skipped, *skip)
			continue
		}
		p.add(l)
	}
	if len(p.legs) == 0 {
		return nil, &route.NoModelError{Skipped: skipped}
	}
	for _, skip := range skipped {
		s.note("Skipping " + skip.String())
	}
	if j.Workspace.Isolate && j.Tools == "" && !p.edits && !slices.ContainsFunc(entries, isHarness) {
		s.note("An HTTP model changes no file unless its job has tools: workspace. If the check applies the answer, say tools: none.")
	}
	return &p, nil
}

func isHarness(e route.Entry) bool { return e.IsHarness() }

// add appends a leg of one model, or joins it to the last leg.
func (p *plan) add(l *leg) {
	e, task := l.call.Models[0], l.call.Harness
	hasTools := l.loops || e.IsHarness() && task != nil && !task.TextOnly && task.Sandbox != harness.ReadOnly
	p.edits = p.edits || hasTools && !slices.Contains(l.deny.Guarantees, harness.FilesystemWrite)
	if n := len(p.legs); n > 0 && !l.own && !p.legs[n-1].own && l.loops == p.legs[n-1].loops {
		p.legs[n-1].call.Models = append(p.legs[n-1].call.Models, e)
		return
	}
	p.legs = append(p.legs, l)
}

// newLeg works out how one model is asked. With a coding CLI among the job's models,
// the extras that control one are sent to no HTTP service.
func newLeg(j *Job, floor string, e route.Entry, call route.Call, withCLI bool) (*leg, error) {
	own, hasOptions := j.ModelOptions[e.ID]
	_, hasRequirements := j.ModelRequirements[e.ID]
	o := j.Options
	call.Models = []route.Entry{e}
	call.Request = llm.Request{
		MaxTokens: cmp.Or(own.MaxTokens, o.MaxTokens), Temperature: cmp.Or(own.Temperature, o.Temperature),
		Effort: cmp.Or(own.Effort, o.Effort), Extras: o.Extras,
	}
	if len(own.Extras) > 0 {
		call.Request.Extras = maps.Clone(own.Extras)
		maps.Insert(call.Request.Extras, maps.All(o.Extras))
	}
	l := &leg{call: call, loops: j.Tools == WorkspaceTools && !e.IsHarness(), own: hasOptions || hasRequirements}

	needs, err := j.requirements(e.ID)
	if err != nil {
		return nil, err
	}
	if l.deny, err = policy.ParseDenials(floor, o.DisallowedTools); err != nil {
		return nil, fmt.Errorf("disallowed_tools: %w", err)
	}
	l.deny.Guarantees = append(l.deny.Guarantees, needs.Guarantees()...)
	if !withCLI {
		return l, nil
	}

	var controls harness.Controls
	if controls, l.call.Request.Extras, err = completion.ReadControls(call.Request.Extras); err != nil {
		return nil, err
	}
	if controls.Allow, err = policy.ParseRules(o.AllowedTools); err != nil {
		return nil, fmt.Errorf("allowed_tools: %w", err)
	}
	controls.Deny, controls.SystemMode = l.deny, harness.SystemMode(o.SystemPromptMode)
	controls.TextOnly = j.Directory == "" || j.Tools == NoTools
	l.call.Harness = &harness.Request{Controls: controls}
	return l, nil
}

// requirements returns the job's own and one model's, together.
func (j *Job) requirements(model string) (route.Requirements, error) {
	all := route.Requirements{}
	for _, text := range []json.RawMessage{j.Requirements, j.ModelRequirements[model]} {
		if text == nil {
			continue
		}
		needs, err := route.ParseRequirements(text)
		if err != nil {
			return nil, err
		}
		for key, value := range needs {
			if _, twice := all[key]; twice {
				return nil, fmt.Errorf("the requirement %q is set both for the job and for %s: keep one", key, model)
			}
			all[key] = value
		}
	}
	return all, nil
}

// screen says why the one model of a leg cannot serve the job, if it cannot.
func (s *session) screen(ctx context.Context, j *Job, l *leg) (*route.Skip, error) {
	e := l.call.Models[0]
	skipped, err := s.Router.Check(ctx, l.ask("", "?", j.Directory))
	if _, noModel := errors.AsType[*route.NoModelError](err); noModel {
		return &skipped[0], nil
	} else if err != nil {
		return nil, err
	}
	needs, err := j.requirements(e.ID)
	if err == nil && len(needs) > 0 {
		var can route.Capabilities
		if can, err = s.Router.Capabilities(ctx, e); err == nil {
			err = needs.Check(can)
		}
	}
	if err == nil && !e.IsHarness() {
		err = s.keepsRules(l)
	}
	if err != nil {
		return &route.Skip{ID: e.ID, Disposition: route.Mismatch, Detail: err.Error(), Err: err}, nil
	}
	return nil, nil
}

// keepsRules refuses an HTTP model a rule that cannot be passed on to it. A job's own
// list binds it only where it has tools.
func (s *session) keepsRules(l *leg) error {
	if l.loops {
		return coding.CheckDenials(l.deny)
	}
	floor, err := policy.ParseDenials(s.def.DisallowedTools)
	if len(floor.Rules) > 0 {
		return fmt.Errorf("it cannot be given the floor's rule %s: move that to options.disallowed_tools of the jobs that have tools", floor.Rules[0])
	}
	return err
}
