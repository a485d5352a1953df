package completion_test

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

// check makes each call, and then has the Python program make it too.
func check(t *testing.T, calls []call) {
	t.Helper()
	t.Parallel()
	for _, c := range calls {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			ours := c.checkOurs(t)
			t.Run("python", func(t *testing.T) { c.compare(t, ours, c.run(t, python(t))) })
		})
	}
}

// checkAlone is check for what the Python program does not have.
func checkAlone(t *testing.T, calls []call) {
	t.Helper()
	t.Parallel()
	for _, c := range calls {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.checkOurs(t)
		})
	}
}

func (c call) checkOurs(t *testing.T) observed {
	t.Helper()
	o := c.run(t, testenv.Binary(t, "llm-kit"))
	if got := o.verdict(); got != c.want {
		t.Fatalf("got %q, want %q\n%s", got, c.want, o)
	}
	if refused := o.Code == 2 || o.Code == 4; refused && (len(o.requests) > 0 || o.Stdout != "") {
		t.Errorf("a refusal sent %d requests\n%s", len(o.requests), o)
	}
	for path, want := range c.sent {
		if got := at(o.body(), path); text(got) != text(want) {
			t.Errorf("sent %s = %s, want %s", path, text(got), text(want))
		}
	}
	for path, want := range c.result {
		if got := at(o.document, path); text(got) != text(want) {
			t.Errorf("%s = %s, want %s", path, text(got), text(want))
		}
	}
	message := cmp.Or(at(o.document, "error.message"), at(o.document, "response.error.message"), any(o.Stdout+o.Stderr))
	if said, _ := message.(string); !strings.Contains(said, c.says) {
		t.Errorf("it did not say %q\n%s", c.says, o)
	}
	host, err := os.Hostname()
	must(t, err)
	for _, private := range []string{acmeKey, "127.0.0.1", "@" + host} {
		if strings.Contains(o.Stdout+o.Stderr, private) {
			t.Errorf("the output shows %q\n%s", private, o)
		}
	}
	return o
}

func (c call) compare(t *testing.T, ours, theirs observed) {
	t.Helper()
	if got, want := theirs.verdict(), cmp.Or(c.before, c.want); got != want {
		t.Fatalf("Python gave %q, want %q\n%s", got, want, theirs)
	}
	if c.before != "" {
		return
	}
	if a, b := upstream(ours), upstream(theirs); a != b {
		t.Errorf("the upstream requests differ\n  ours: %s\ntheirs: %s", a, b)
	}
	if ours.document == nil && ours.Stdout != theirs.Stdout {
		t.Errorf("printed %q, and Python %q", ours.Stdout, theirs.Stdout)
	}
	if resolved, ok := theirs.document["resolved"].(object); ok && theirs.document["output"] == nil {
		delete(resolved, "model_verified") // Python forgets a reply that had no text.
	}
	if usage, ok := theirs.document["usage"].(object); ok && c.cli == "CLAUDE" { // For Claude alone, Python leaves cached tokens out.
		input, _ := usage["input_tokens"].(float64)
		cached, _ := usage["cache_hit_tokens"].(float64)
		usage["input_tokens"] = input + cached
	}
	compareDocuments(t, "", ours.document, theirs.document)
}

// upstream returns what reached the model, less the differences that
// docs/migrating.md lists.
func upstream(o observed) string {
	if len(o.requests) == 0 {
		return "nothing"
	}
	req, body := o.requests[0], o.body()
	if req.Dialect != modelserver.Chat { // A coding CLI wrote it, so only what was asked of the CLI counts.
		return text(object{
			"model": req.Model, "prompt": strings.Contains(string(req.Body), "Say hello."), "turns": len(o.requests),
			"effort": cmp.Or(at(body, "reasoning.effort"), at(body, "output_config.effort")), "schema": at(body, "text.format.schema"),
			"images": strings.Count(string(req.Body), "data:image/"),
		})
	}
	system, schema := req.System, at(body, "response_format.json_schema.schema")
	if before, after, inWords := strings.Cut(system, "Respond with only one JSON value"); inWords {
		system = strings.TrimSpace(before)
		_, written, _ := strings.Cut(after, "\n")
		_ = json.Unmarshal([]byte(written), &schema) // A failure shows as a difference.
	} else if schema != nil {
		delete(body, "response_format")
	}
	if user, _ := body["user"].(string); strings.HasPrefix(user, "llm-kit@") {
		delete(body, "user")
	}
	body["messages"] = object{"system": system, "prompt": req.Prompt, "schema": schema}
	key := req.Header.Get("Authorization")
	return text(object{"path": req.Path, "has the key": strings.Contains(key, acmeKey), "body": body, "tries": len(o.requests)})
}

// compareDocuments checks that our result has all that theirs has.
func compareDocuments(t *testing.T, path string, ours, theirs any) {
	t.Helper()
	if mayDiffer(path, theirs) {
		return
	}
	switch theirs := theirs.(type) {
	case object:
		members, _ := ours.(object)
		for key, value := range theirs {
			if _, has := members[key]; !has && !mayDiffer(path+"."+key, value) {
				t.Errorf("we lack %s.%s = %s", path, key, text(value))
			} else {
				compareDocuments(t, path+"."+key, members[key], value)
			}
		}
		return
	case float64: // We count whole nano-dollars.
		if n, ok := ours.(float64); ok && math.Abs(n-theirs) < 2e-9 {
			return
		}
	case []any:
		if strings.Contains(path, "dropped") { // Python also lists a setting of its own.
			theirs = slices.DeleteFunc(slices.Clone(theirs), func(name any) bool { return name == "log_prefix" })
			slices.SortFunc(theirs, func(a, b any) int { return strings.Compare(text(a), text(b)) })
		}
		if items, ok := ours.([]any); ok && len(items) == len(theirs) {
			for i := range items {
				compareDocuments(t, path, items[i], theirs[i])
			}
			return
		}
	}
	if text(ours) != text(theirs) {
		t.Errorf("%s = %s, and Python gives %s", path, text(ours), text(theirs))
	}
}

// mayDiffer picks out wording, times and the listed differences.
func mayDiffer(path string, theirs any) bool {
	_, isText := theirs.(string)
	switch key := path[strings.LastIndex(path, ".")+1:]; key {
	case "message", "reason", "detail", "repair_note", "wall_ms", "started_at", "ended_at":
		return true
	case "error":
		return isText
	case "delivery", "execution_controls_applied", "total_tokens", "caller", "resets_at":
		return true
	case "class", "usd", "source", "reported_cost_usd", "reported_cost_source", "reported_model", "output",
		"input_tokens", "cache_hit_tokens", "reasoning_tokens":
		return theirs == nil // We may know more.
	}
	return false
}
