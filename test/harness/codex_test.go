package harness_test

import (
	"bytes"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/harness"
	"github.com/llm-kit-go/llm-kit/ports/harness/harnesstest"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestCodexImages(t *testing.T) {
	r := newRig(t, codexScripts)
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	good := r.path("a, b.png")
	r.put(good, picture.String())
	r.put(r.path("text.png"), "not a picture")

	o := r.run(harness.Request{Images: []string{good, good}, Controls: textOnly}, modelserver.Say("Black."))
	must(t, o.err)
	if n := strings.Count(string(o.requests[0].Body), "data:image/png;base64,"); n != 2 {
		t.Errorf("%d images reached the model, want 2", n)
	}
	for _, bad := range []string{r.path("missing.png"), r.path("text.png"), r.dir} {
		o := r.run(harness.Request{Images: []string{bad}}, modelserver.Say("Black."))
		harnesstest.Refusal(t, o.err, harness.ParamImages)
	}
}

func TestCodexHostedSearch(t *testing.T) {
	r := newRig(t, codexFunctions)
	if tools := r.try(harness.Controls{Network: true}).requests[0].Tools; slices.Contains(tools, "web_search") {
		t.Errorf("an upstream was offered %v", tools)
	}
	r.env = append(r.env, "CODEX_API_KEY="+apiKey)
	for _, on := range []bool{false, true} {
		vendor := r.playVendor(modelserver.Say("ok"))
		_, err := r.new(r.env).Run(t.Context(), r.fill(harness.Request{Controls: harness.Controls{Network: on}}))
		must(t, err)
		if tools := vendor.Requests()[0].Tools; slices.Contains(tools, "web_search") != on {
			t.Errorf("network %t: offered %v", on, tools)
		}
	}
}

func TestCodexConfig(t *testing.T) {
	r := newRig(t, codexFunctions)
	r.env = append(r.env, "BUILD_MODE=visible")
	for inherit, want := range map[string][2]bool{"": {true, true}, "core": {true, false}, "none": {false, false}} {
		out := r.try(harness.Controls{Codex: harness.CodexConfig{Inherit: inherit, Approval: "never"}}, r.shell("env")).toolOutput()
		got := [2]bool{strings.Contains(out, "\nHOME="), strings.Contains(out, "BUILD_MODE=")}
		if got != want || !strings.Contains(out, "PATH=") {
			t.Errorf("inherit %q: the command saw:\n%s", inherit, out)
		}
	}

	r.try(harness.Controls{Sandbox: harness.ReadOnly}, modelserver.CallTool("exec_command",
		object{"cmd": "touch ran", "sandbox_permissions": "require_escalated", "justification": "It is needed."}))
	r.wantFile(r.path("ran"), false)
}

func TestCodexQuota(t *testing.T) {
	r := newRig(t, codexScripts)
	r.env = append(r.env, "TZ=UTC")
	for _, wait := range []time.Duration{10 * time.Minute, 80 * time.Hour} {
		reset := time.Now().Add(wait)
		body := encode(t, object{"error": object{"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset.Unix()}})
		o := r.run(harness.Request{}, modelserver.Sequence(modelserver.Reply{Status: 429, Body: body}))
		wantReset(t, harnesstest.Failure(t, o.err, llm.Quota), reset)
	}
}
