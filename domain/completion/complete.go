package completion

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/receipt"
)

// Root is a project's directory, and the model files in it.
type Root interface {
	receipt.Tree
	// Project reads the model file with this name.
	Project(name string) (*Project, error)
	// Personal reads the selections that the user keeps beside it, if any.
	Personal(*Project) (map[string]Selection, error)
}

// Result is the result of protocol 2.
type Result struct {
	Protocol int `json:"protocol"`
	// Status is "completed" or "failed".
	Status    string `json:"status"`
	Mode      string `json:"mode"`
	Selection struct {
		ID    Nullable `json:"id"`
		Model string   `json:"model"`
	} `json:"selection"`
	Resolved Resolved `json:"resolved"`
	// Output and Params are nil if no reply arrived.
	Output *Output `json:"output"`
	Params *Params `json:"params,omitempty"`
	// Applied lists the controls that a coding CLI was given, if it answered.
	Applied []harness.ControlID `json:"execution_controls_applied,omitempty"`
	Usage   Usage               `json:"usage"`
	Cost    Cost                `json:"cost"`
	Consent struct {
		OptedIn bool     `json:"opted_in"`
		Applied bool     `json:"applied"`
		Scope   Nullable `json:"scope"`
	} `json:"consent"`
	Receipt
	Error *Failure `json:"error,omitempty"`
	Halt  *Halt    `json:"halt,omitempty"`
}

// Resolved sets what was asked for beside what served the call.
type Resolved struct {
	Endpoint  string   `json:"endpoint"`
	Adapter   string   `json:"adapter"`
	Requested string   `json:"requested_model"`
	Reported  Nullable `json:"reported_model"`
	// Verified means that the provider itself named the requested model.
	Verified bool `json:"model_verified"`
	Effort   struct {
		Requested Nullable `json:"requested"`
		Sent      Nullable `json:"sent"`
		// Source is "request", "selection" or "none".
		Source string `json:"source"`
	} `json:"effort"`
}

// Output is an answer. Text is as the model wrote it, even if it was repaired.
type Output struct {
	Text       string          `json:"text"`
	Structured json.RawMessage `json:"structured"`
}

// Params names what was given and not sent, and what was sent unread.
type Params struct {
	Dropped   []string `json:"dropped"`
	Forwarded []string `json:"forwarded"`
}

// Complete serves a request of protocol 2.
func (c Caller) Complete(ctx context.Context, root Root, req *Request) (*Result, error) {
	row, effort, err := choose(root, req)
	if err != nil {
		return nil, err
	}
	p, work, err := prepare(root, req, row, effort)
	if err != nil {
		return nil, err
	}
	if p.call.Consent, err = c.Consent(req.Consent); err != nil {
		return nil, Refuse(KindConfiguration, "%v", err)
	}
	if err := c.check(ctx, p); err != nil {
		return nil, err
	}
	if err := work.begin(ctx); err != nil {
		return nil, Refuse(KindPath, "working_dir cannot be read: %v", err)
	}
	o, err := c.run(ctx, p)
	if err != nil {
		return nil, err
	}
	// An interrupted run may have written files too.
	receipt, unmet := work.end(context.WithoutCancel(ctx))
	o.failure = cmp.Or(o.failure, unmet)

	res := newResult(req, row, p, o)
	res.Receipt = receipt
	return res, nil
}

// choose returns the row that a request names, and the effort to ask of it.
func choose(root Root, req *Request) (*Row, string, error) {
	project, err := root.Project(req.File)
	if err != nil {
		return nil, "", Refuse(KindProjectFile, "%v", err)
	}
	selection := Selection{Model: req.Model}
	if req.Selection != "" {
		personal, err := root.Personal(project)
		if errors.Is(err, receipt.ErrSymlink) {
			return nil, "", Refuse(KindProjectFile, "%v", err)
		}
		if err == nil {
			selection, err = project.Select(req.Selection, personal)
		}
		if err != nil {
			return nil, "", Refuse(KindSelection, "%v", err)
		}
	}
	row, err := project.Row(selection.Model)
	if err != nil {
		return nil, "", Refuse(KindSelection, "%v", err)
	}
	effort := string(selection.Effort)
	if req.OwnEffort {
		effort = req.Task.Effort
	}
	if err := row.CheckEffort(effort); err != nil {
		return nil, "", Refuse(KindEffort, "%v", err)
	}
	return row, effort, nil
}

// prepare fits the request to its row. The workspace is nil in completion mode.
func prepare(root Root, req *Request, row *Row, effort string) (p *plan, work *workspace, err error) {
	entry, err := WithModel(row.Entry, row.Model)
	if err != nil {
		return nil, nil, Refuse(KindConfiguration, "%v", err)
	}
	entry.DefaultEffort = "" // Only the project and the request choose an effort.
	task := req.Task
	if task.Effort, task.Extras = effort, row.extras(); !entry.IsHarness() {
		task.MaxTokens = cmp.Or(task.MaxTokens, row.MaxOutput)
	}
	if p, err = newPlan(entry, task); err != nil {
		return nil, nil, err
	}
	if err := checkMode(req, p); err != nil {
		return nil, nil, err
	}
	var dir receipt.Tree = root
	if req.Mode == ModeWorkspace {
		if dir, err = root.Sub(req.WorkingDir); err != nil {
			return nil, nil, Refuse(KindPath, "working_dir: %v", err)
		}
		p.allowTools(dir.Path())
		work = newWorkspace(dir, req.Expect, req.Watch)
	}
	for _, name := range req.Images {
		path, err := dir.File(name)
		if err != nil {
			return nil, nil, Refuse(KindPath, "images: %v", err)
		}
		p.call.Harness.Images = append(p.call.Harness.Images, path)
	}
	if effort != p.call.Request.Effort {
		return nil, nil, Refuse(KindEffort, "endpoint %q would not send the effort %q: give it an effort_style, and no effort in its extras", entry.ID, effort)
	}
	return p, work, nil
}

// checkMode refuses what only Codex can do, and what Codex may not do here. It
// lays the request's codex_config over the row's.
func checkMode(req *Request, p *plan) error {
	if p.entry.Kind != route.KindCodex {
		switch {
		case req.Codex != nil || newFields("", p.given).has("codex_config"):
			return Refuse(KindConfiguration, "codex_config is for Codex, and %q is not Codex", p.entry.ID)
		case len(req.Images) > 0 || req.Mode == ModeWorkspace:
			return Refuse(KindMode, "images and workspace mode need Codex, and %q is not Codex", p.entry.ID)
		}
	}
	if p.call.Harness == nil {
		return nil
	}
	c := &p.call.Harness.Controls
	if req.Codex != nil {
		c.Codex = harness.CodexConfig{Inherit: cmp.Or(req.Codex.Inherit, c.Codex.Inherit), Approval: cmp.Or(req.Codex.Approval, c.Codex.Approval)}
	}
	switch needy := toolsNeeded(*c); {
	case c.Sandbox == harness.FullAccess || len(c.AddDirs) > 0:
		return Refuse(KindConfiguration, "a receipt covers only working_dir, so the sandbox must be read-only or workspace-write, with no add_dirs")
	case req.Mode == ModeCompletion && needy != "":
		return Refuse(KindConfiguration, "%s needs workspace mode: a completion has no tools", needy)
	}
	return nil
}

func newResult(req *Request, row *Row, p *plan, o outcome) *Result {
	res := &Result{
		Protocol: 2, Status: "completed", Mode: req.Mode, Applied: o.Applied,
		Usage: o.usage(nil), Cost: o.cost(p.entry), Error: o.failure, Halt: o.halt,
	}
	res.Selection.ID, res.Selection.Model = Nullable(req.Selection), row.ID
	res.Consent.OptedIn, res.Consent.Applied, res.Consent.Scope = req.Consent.OptedIn(), req.Consent.OptedIn(), Nullable(req.Consent.Scope)
	if o.failure != nil {
		res.Status, res.Error.FinishReason = "failed", o.reply().RawFinish
	}
	if o.Response != nil {
		res.Output, res.Params = &Output{o.text(), o.Structured}, &Params{p.dropped, p.forwarded}
	}

	r, reported := &res.Resolved, o.reply().Model
	r.Endpoint, r.Adapter, r.Requested, r.Reported = row.Endpoint, p.entry.Adapter(), row.Model, Nullable(reported)
	// Claude Code answers a short name such as sonnet with the model's whole one.
	r.Verified = reported == row.Model || reported == p.entry.Model || strings.HasPrefix(reported, "claude-"+row.Model+"-")
	r.Effort.Requested, r.Effort.Sent = Nullable(p.call.Request.Effort), Nullable(p.call.Request.Effort)
	switch {
	case req.OwnEffort:
		r.Effort.Source = "request"
	case r.Effort.Requested != "":
		r.Effort.Source = "selection"
	default:
		r.Effort.Source = "none"
	}
	return res
}
