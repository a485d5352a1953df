package completion_test

import (
	"strings"
	"testing"
)

type files = map[string]string

const (
	labelSchema = `{"type": "object", "properties": {"label": {"enum": ["bug", "other"]}}, "required": ["label"], "additionalProperties": false}`
	inWork      = `"model": "writer", "mode": "workspace", "working_dir": "work"`
	modelFile   = ".llm-kit/models.yaml"
	localFile   = ".llm-kit/models.local.yaml"
	noCI        = `{"schema": 2, "local": true, "subscription": true, "metered": true, "scopes": {"ci": {"metered": false}}}`
)

var consentFile = []string{"LLM_KIT_CONSENT_FILE=consent.json"}

// edited returns the model file with one change.
func edited(from, to string) files { return files{modelFile: strings.Replace(models, from, to, 1)} }

func TestRefusedShape(t *testing.T) {
	check(t, []call{
		{name: "not JSON", request: `{"protocol": 2,`, want: "4 protocol", says: "not valid JSON"},
		{name: "a list", request: `[2]`, want: "4 protocol"},
		{name: "protocol 3", request: `{"protocol": 3, "prompt": "x"}`, want: "4 protocol"},
		{name: "unknown key", request: v2(`"model": "free", "max_token": 5`), want: "4 protocol", says: "max_tokens"},
		{name: "repeated key", request: v2(`"model": "paid", "model": "free"`), want: "4 protocol", before: "0 completed"},
		{name: "blank prompt", request: `{"protocol": 2, "model": "free", "prompt": " \n"}`, want: "4 protocol"},
		{name: "system of the wrong type", request: v2(`"model": "free", "system": 7`), want: "4 protocol"},
		{name: "cap of zero", request: v2(`"model": "free", "max_tokens": 0`), want: "4 protocol"},
		{name: "cap with a fraction", request: v2(`"model": "free", "max_tokens": 5.0`), want: "4 protocol"},
		{name: "negative timeout", request: v2(`"model": "free", "timeout_s": -1`), want: "4 protocol"},
		{name: "consent as text", request: v2(`"model": "free", "consent": "yes"`), want: "4 protocol"},
		{name: "consent with no scope", request: v2(`"model": "free", "consent": {}`), want: "4 protocol"},
		{name: "a call flag", request: v2(`"model": "free"`), args: []string{"--effort", "low"}, want: "4 protocol", says: "--effort"},
		{name: "text format", request: v2(`"model": "free"`), args: []string{"--format", "text"}, want: "4 protocol"},
		{name: "no request file", args: []string{"--request-file", "absent.json"}, want: "2 configuration", says: "absent.json"},
	})
}

func TestRefusedProject(t *testing.T) {
	free := v2(`"model": "free"`)
	check(t, []call{
		{name: "no file", request: v2(`"model": "free", "file": "absent.yaml"`), want: "4 project-file", says: "absent.yaml"},
		{name: "no root", request: v2(`"model": "free", "project_root": "absent"`), want: "4 project-file"},
		{name: "file outside", request: v2(`"model": "free", "project_root": "work", "file": "../.llm-kit/models.yaml"`), want: "4 project-file"},
		{name: "linked file", request: v2(`"model": "free", "file": "link/models.yaml"`), files: files{"link": "-> .llm-kit"}, want: "4 project-file", says: "symbolic link"},
		{name: "two roots", request: v2(`"model": "free", "project_root": "."`), args: []string{"--project-root", "work"}, want: "4 path"},
		{name: "no version", request: free, files: edited("version: 1\n", ""), want: "4 project-file"},
		{name: "unknown row key", request: free, files: edited("label: Paid", "lable: Paid"), want: "4 project-file", says: `models.yaml:4: unknown key "lable"`},
		{name: "repeated id", request: free, files: edited("id: billed", "id: paid"), want: "4 project-file", says: "duplicate id"},
		{name: "unknown endpoint", request: free, files: edited("endpoint: billed", "endpoint: biled"), want: "4 project-file", says: `"billed"`},
		{name: "efforts out of order", request: free, files: edited("[low, high]", "[high, low]"), want: "4 project-file"},
		{name: "reserved extra", request: free, files: edited("top_p: 0.5", "stream: true"), want: "4 project-file"},
		{name: "nested effort extra", request: free, files: edited("{x: 1}", "{reasoning_effort: low}"), want: "4 project-file"},
		{name: "selection off the menu", request: free, files: edited("effort: low}", "effort: max}"), want: "4 project-file"},

		{name: "both names", request: v2(`"model": "free", "selection": "notes.title"`), want: "4 selection"},
		{name: "neither name", request: v2(`"system": "x"`), want: "4 selection"},
		{name: "unknown model", request: v2(`"model": "fre"`), want: "4 selection", says: `"free"`},
		{name: "unknown selection", request: v2(`"selection": "notes.sumary"`), want: "4 selection", says: "notes.summary"},
		{name: "bad personal file", request: v2(`"selection": "notes.title"`), files: files{localFile: "version: 1\nselections: {a: {model: none}}"}, want: "4 selection", says: "models.local.yaml:2"},
		{name: "linked personal file", request: v2(`"selection": "notes.title"`), files: files{localFile: "-> models.yaml"}, want: "4 project-file"},

		{name: "mistyped model", request: v2(`"model": "mistyped"`), want: "4 configuration", says: `"small"`},
		{name: "bad cap in extras", request: v2(`"model": "bad-cap", "max_tokens": 5`), want: "4 configuration"},
		{name: "no registry", request: free, env: []string{"MODEL_ENDPOINTS_REGISTRY=absent.yaml"}, want: "4 configuration"},
	})
}

func TestRefusedCall(t *testing.T) {
	check(t, []call{
		{name: "effort off the menu", request: v2(`"model": "paid", "effort": "max"`), want: "4 effort", says: "low, medium, high"},
		{name: "effort off the row", request: v2(`"model": "narrow", "effort": "medium"`), want: "4 effort"},
		{name: "effort with no style", request: v2(`"model": "free", "effort": "low"`), want: "4 effort"},
		{name: "effort off the model", request: v2(`"model": "claude", "effort": "xhigh"`), want: "4 effort"},
		{name: "effort as a number", request: v2(`"model": "paid", "effort": 3`), want: "4 effort"},
		{name: "effort before mode", request: v2(`"model": "free", "effort": "low", "mode": "workspace", "working_dir": "absent"`), want: "4 effort"},

		{name: "unknown mode", request: v2(`"model": "free", "mode": "build"`), want: "4 mode"},
		{name: "workspace over HTTP", request: v2(`"model": "free", "mode": "workspace", "working_dir": "absent"`), want: "4 mode"},
		{name: "workspace for Claude", request: v2(`"model": "claude", "mode": "workspace", "working_dir": "work"`), want: "4 mode"},
		{name: "watch in a completion", request: v2(`"model": "luna", "watch_files": ["a"]`), want: "4 mode"},
		{name: "images over HTTP", request: v2(`"model": "free", "images": ["work/old.txt"]`), want: "4 mode"},

		{name: "no working_dir", request: v2(`"model": "writer", "mode": "workspace"`), want: "4 path"},
		{name: "working_dir in a completion", request: v2(`"model": "luna", "working_dir": "work"`), want: "4 path"},
		{name: "working_dir outside", request: v2(`"model": "writer", "mode": "workspace", "working_dir": ".."`), want: "4 path"},
		{name: "linked working_dir", request: v2(`"model": "writer", "mode": "workspace", "working_dir": "link"`), files: files{"link": "-> work"}, want: "4 path"},
		{name: "expected file above", request: v2(inWork + `, "expect_files": ["a/../b"]`), want: "4 path"},
		{name: "expected file twice", request: v2(inWork + `, "expect_files": ["a", "./a"]`), want: "4 path"},
		{name: "expected file on a drive", request: v2(inWork + `, "expect_files": ["C:a"]`), want: "4 path"},
		{name: "empty watch", request: v2(inWork + `, "watch_files": []`), want: "4 path"},
		{name: "watched link", request: v2(inWork + `, "watch_files": ["link"]`), files: files{"work/link": "-> old.txt"}, want: "4 path"},
		{name: "missing image", request: v2(`"model": "luna", "images": ["absent.png"]`), want: "4 path"},
		{name: "image that is text", request: v2(`"model": "luna", "images": ["work/old.txt"]`), want: "4 path", before: "1 failed execution", says: "not a PNG"},

		{name: "unknown codex key", request: v2(inWork + `, "codex_config": {"sandbox_mode": "x"}`), want: "4 protocol"},
		{name: "forbidden codex value", request: v2(inWork + `, "codex_config": {"approval_policy": "on-request"}`), want: "4 configuration"},
		{name: "codex_config over HTTP", request: v2(`"model": "free", "codex_config": {}`), want: "4 configuration"},
		{name: "inherit in a completion", request: v2(`"model": "solo"`), want: "4 configuration"},
		{name: "no sandbox", request: v2(`"model": "unsafe", "mode": "workspace", "working_dir": "work"`), want: "4 configuration"},
		{name: "further directories", request: v2(`"model": "wide", "mode": "workspace", "working_dir": "work"`), want: "4 configuration", before: "1 failed execution"},

		{name: "schema outside the subset", request: v2(`"model": "free", "output_schema": {"type": "string", "pattern": "a"}`), want: "4 contract", says: "pattern"},
		{name: "schema that takes null", request: v2(`"model": "free", "output_schema": {"properties": {}}`), want: "4 contract"},
		{name: "schema as a list", request: v2(`"model": "free", "output_schema": []`), want: "4 contract"},
		{name: "open schema for Codex", request: v2(`"model": "luna", "output_schema": {"type": "array", "items": {"type": "object"}}`), want: "4 contract", says: "#/items"},
		{name: "schema beside a format", request: v2(`"model": "formatted", "output_schema": ` + labelSchema), want: "4 contract"},

		{name: "metered by default", request: v2(`"model": "paid", "consent": true`), want: "4 consent", says: "metered"},
		{name: "scope restricts", request: v2(`"model": "paid", "consent": {"scope": "ci"}`), files: files{"consent.json": noCI}, env: consentFile, want: "4 consent"},
		{name: "mistyped scope", request: v2(`"model": "paid", "consent": {"scope": "cii"}`), files: files{"consent.json": noCI}, env: consentFile, want: "4 configuration", before: "0 completed"},
		{name: "bad consent file", request: v2(`"model": "free", "consent": true`), files: files{"consent.json": `{"schema": 9}`}, env: consentFile, want: "4 configuration"},
		{name: "Claude on a key", request: v2(`"model": "claude", "consent": true`), cli: "CLAUDE", want: "4 consent"},
		{name: "Codex not logged in", request: v2(`"model": "luna", "consent": true`), cli: "CODEX", want: "4 consent"},
	})
}
