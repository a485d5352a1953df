package route

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// fitModel makes the call's request into the one for an HTTP or replay entry.
func (t *target) fitModel(call *Call) error {
	req := call.Request
	if call.Harness != nil && len(call.Harness.Images) > 0 {
		return errors.New("it takes images in messages, not as paths")
	}
	if req.Effort != "" && !t.TakesEffort() {
		return errors.New("it takes no effort: give its entry an effort_style, or leave the effort out")
	}
	if _, inExtras := req.Extras["reasoning_effort"]; t.TakesEffort() && !inExtras {
		req.Effort = cmp.Or(req.Effort, t.DefaultEffort)
	}
	if len(t.Extras) > 0 {
		req.Extras = maps.Clone(t.Extras)
		maps.Copy(req.Extras, call.Request.Extras)
	}
	req.MaxTokens = cmp.Or(req.MaxTokens, t.MaxOutput)
	t.request = req
	return nil
}

// fitHarness makes the call into a task for a coding CLI.
func (t *target) fitHarness(call *Call) error {
	req := call.Request
	notText := func(p llm.Part) bool { return p.Kind != llm.PartText }
	if len(req.Tools) > 0 || len(req.Messages) != 1 || slices.ContainsFunc(req.Messages[0].Parts, notText) {
		return errors.New("a coding CLI takes one text prompt, and brings its own tools")
	}
	task := harness.Request{Controls: harness.Controls{TextOnly: true}}
	if call.Harness != nil {
		task = *call.Harness
	} else if !t.backend.Runner.Capabilities().Has(harness.ParamTextOnly) {
		task.Controls = harness.Controls{Sandbox: harness.ReadOnly}
	}
	task.Upstream = cmp.Or(t.backend.Upstream, task.Upstream)
	task.Model, task.System, task.Prompt, task.Schema = t.Model, req.System, req.Messages[0].Text(), req.Schema
	task.Effort = cmp.Or(req.Effort, t.DefaultEffort)
	task.Timeout = cmp.Or(call.Timeout, task.Timeout)
	if task.Schema != nil && !t.backend.Runner.Capabilities().Has(harness.ParamSchema) {
		task.System, task.Schema = askForJSON(task.System, task.Schema), nil
	}
	for name, set := range map[string]bool{
		"max_tokens": req.MaxTokens > 0, "temperature": req.Temperature != nil, "extras": len(req.Extras) > 0,
	} {
		if set {
			t.dropped = append(t.dropped, name)
		}
	}
	slices.Sort(t.dropped)
	t.task, t.request = task, req
	return t.backend.Runner.Check(task)
}

// askForJSON puts a schema into words, for a backend that cannot enforce one.
func askForJSON(system string, schema json.RawMessage) string {
	return strings.TrimLeft(system+"\n\nAnswer with one JSON value and nothing else. It must satisfy this JSON Schema:\n"+string(schema), "\n")
}
