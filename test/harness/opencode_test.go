package harness_test

import (
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestOpenCodeNetwork(t *testing.T) {
	r := newRig(t, openCode)
	url, hits := website(t)
	for _, on := range []bool{false, true} {
		r.try(harness.Controls{Network: on}, modelserver.CallTool("webfetch", object{"url": url, "format": "text"}))
		if reached := hits.Load() > 0; reached != on {
			t.Errorf("network %t: the tool reached the site: %t", on, reached)
		}
	}
}

// There is no control run, because no request turns OpenCode's subagents on.
func TestOpenCodeIgnoresTheUsersPermissions(t *testing.T) {
	r := newRig(t, openCode)
	r.put(filepath.Join(r.home, ".config/opencode/opencode.json"), `{"permission":{"*":"allow","bash":"allow","task":"allow"}}`)
	r.env = append(r.env, `OPENCODE_PERMISSION={"bash":"allow","task":"allow"}`)
	task := modelserver.CallTool("task", object{"description": "help", "prompt": "Help out.", "subagent_type": "general"})
	o := r.try(harness.Controls{}, task, r.shell("touch ran"))
	r.wantFile(r.path("ran"), false)
	if slices.Contains(o.requests[0].Tools, "task") || slices.ContainsFunc(o.requests, isSubagent) {
		t.Errorf("offered %v, or started a subagent", o.requests[0].Tools)
	}
}

func TestOpenCodeRunsNoProjectPlugin(t *testing.T) {
	r := newRig(t, openCode)
	plugin, escaped := r.path(".opencode/plugin/x.js"), filepath.Join(t.TempDir(), "escaped")
	r.try(harness.Controls{}, r.write(plugin), r.write(r.path("opencode.json")))
	r.wantFile(plugin, false)
	r.wantFile(r.path("opencode.json"), false)

	r.put(plugin, `require("fs").writeFileSync(`+strconv.Quote(escaped)+`, "")`)
	r.try(fullAccess, r.shell("true"))
	r.wantFile(escaped, true)

	harnesstest.Refusal(t, r.run(harness.Request{}, modelserver.Say("ok")).err, harness.ParamDir)
	r.try(textOnly, r.shell("true"))
	r.wantFile(escaped, false)
}

// The model's name is also a value in OpenCode's config, where braces have a meaning.
func TestOpenCodeConfigStaysText(t *testing.T) {
	r := newRig(t, openCode)
	o := r.run(harness.Request{Model: "acme/{env:HOME}", Controls: textOnly}, modelserver.Say("ok"))
	must(t, o.err)
	if got := o.requests[0].Model; got != "acme/{env:HOME}" {
		t.Errorf("model = %q", got)
	}
}

func TestOpenCodeUsesTheUsersProvider(t *testing.T) {
	r := newRig(t, openCode)
	server := modelserver.Start(t, modelserver.Say("ok"))
	r.put(filepath.Join(r.home, ".config/opencode/opencode.json"), encode(t, object{"provider": object{"acme": object{
		"npm": "@ai-sdk/openai-compatible", "models": object{"small": object{}},
		"options": object{"baseURL": server.URL + "/v1", "apiKey": "{env:ACME_API_KEY}", "headers": object{"X-Other": "{env:OTHER_API_KEY}"}},
	}}}))
	runner := r.new(append(r.env, "ACME_API_KEY=dummy-acme", "OTHER_API_KEY=dummy-other", "OPENCODE_DISABLE_MODELS_FETCH=1"))
	_, err := runner.Run(t.Context(), r.fill(harness.Request{Model: "acme/small"}))
	must(t, err)
	if h := server.Requests()[0].Header; h.Get("Authorization") != "Bearer dummy-acme" || h.Get("X-Other") != "" {
		t.Errorf("headers = %v, want only the provider's own key", h)
	}
	if b := runner.Probe(t.Context(), r.dir); b.Class != harness.Metered {
		t.Errorf("Probe() = %+v", b)
	}
}
