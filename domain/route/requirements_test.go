package route_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/llm/llmtest"
)

// describedRunner is a coding CLI that can only be asked what it does.
type describedRunner struct{ harness.Runner }

func (describedRunner) Capabilities() harness.Capabilities {
	return harness.Capabilities{
		Params: []harness.Param{harness.ParamAllow}, Controls: []harness.Control{{ID: harness.TextOnlyMode}},
		Guarantees: []harness.Guarantee{harness.ShellExec}, SystemMode: harness.Replace,
	}
}

func TestRequirements(t *testing.T) {
	router := route.New(route.Config{Open: func(context.Context, route.Entry) (route.Backend, error) {
		return route.Backend{Runner: describedRunner{}}, nil
	}})
	for text, want := range map[string][2]bool{ // Whether an HTTP model meets it, and whether the CLI does.
		`{}`:                                   {true, true},
		`["max_tokens", "timeout_s"]`:          {true, false},
		`{"honors": {"cwd": false}}`:           {true, false},
		`{"params.allowed_tools": true}`:       {false, true},
		`{"dropped_params": ["temperature"]}`:  {false, true},
		`{"controls": "text-only-mode"}`:       {false, true},
		`{"denies": ["filesystem-write"]}`:     {true, false},
		`{"structured": "native"}`:             {false, true},
		`{"system_prompt_mode": "replace"}`:    {false, true},
		`{"adapter": ["claude-cli", "other"]}`: {false, true},
		`{"call_modes": ["workspace"]}`:        {false, false},
		`{"params": [{"a": 1}, ["b"], 2]}`:     {false, false},
	} {
		needs, err := route.ParseRequirements([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		for i, kind := range []string{"deepseek", route.KindClaude} {
			e, _ := route.NewEntry(kind, kind, "m")
			can, err := router.Capabilities(t.Context(), e)
			if unmet := needs.Check(can); err != nil || (unmet == nil) != want[i] {
				t.Errorf("%s of %s: %v, %v", text, kind, unmet, err)
			}
		}
	}
	for _, bad := range []string{`"x"`, `{"promises": []}`, `{"denies": [], "guarantees": []}`} {
		if _, err := route.ParseRequirements([]byte(bad)); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
	for _, text := range []string{`"shell-exec"`, `["shell-exec"]`, `{"shell-exec": true, "filesystem-write": false}`} {
		needs, _ := route.ParseRequirements([]byte(`{"denies": ` + text + `}`))
		if got := needs.Guarantees(); !slices.Equal(got, []harness.Guarantee{harness.ShellExec}) {
			t.Errorf("%s denies %v", text, got)
		}
	}
}

// allSpent remembers that every quota is spent.
type allSpent struct{ route.Quotas }

func (allSpent) Get(string) (route.Halt, bool) {
	return route.Halt{Kind: llm.Quota, Until: time.Now().Add(time.Hour)}, true
}

func TestOverridesOrderAndSwitchOff(t *testing.T) {
	entries, err := route.NewRegistry().WithOverrides(route.Overrides{Models: map[string]route.Override{
		"openai/off": {Disabled: new(true), ResetMode: new(true)}, "openai/fresh": {ResetMode: new(true)},
	}}).Resolve([]string{"openai/spent", "openai/off", "openai/fresh"})
	if err != nil {
		t.Fatal(err)
	}
	router := route.New(route.Config{Quotas: allSpent{}, Open: func(context.Context, route.Entry) (route.Backend, error) {
		return route.Backend{Model: llmtest.New(llmtest.Text("Hello"))}, nil
	}})
	res, err := router.Do(t.Context(), route.Call{Models: entries, Request: llm.Request{Messages: []*llm.Message{llm.UserText("Hi")}}})
	if err != nil || res.Entry != "openai/fresh" || len(res.Skipped) != 1 || res.Skipped[0].Disposition != route.SwitchedOff {
		t.Errorf("%q answered (%v), and these were passed over: %v", res.Entry, err, res.Skipped)
	}
}
