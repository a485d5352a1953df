package completion

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/harness"
)

// The modes of protocol 2.
const (
	ModeCompletion = "completion" // The model answers, and has no tools.
	ModeWorkspace  = "workspace"  // Codex works in a directory.
)

// Request is a request of protocol 2.
type Request struct {
	// Root is the project's directory, as the request spells it, if it does.
	Root string
	// File is the project's model file.
	File string
	// Exactly one of Selection and Model is set.
	Selection, Model string
	// Task holds the texts, cap, timeout, contract and effort.
	Task Task
	// OwnEffort means that Task's effort, even an empty one, beats the selection's.
	OwnEffort bool

	Mode       string
	WorkingDir string
	// These are clean relative paths. With no Watch, the receipt covers the whole tree.
	Expect, Watch, Images []string
	Codex                 *harness.CodexConfig
	Consent               route.ConsentChoice
}

// ParseRequest reads a request of protocol 2. It looks at nothing but the text.
func ParseRequest(text []byte) (*Request, error) {
	f := readRequest(text, 2, requestKeys())
	r := &Request{Selection: f.text("selection"), Model: f.text("model")}
	if f.has("selection") == f.has("model") || r.Selection+r.Model == "" {
		f.fail(KindSelection, `give exactly one of "selection", a key of the project's selections, and "model", an id of its catalog`)
	}
	r.Task.Prompt = f.prompt()
	r.readMode(f)
	if s := readSchema(f.as(KindContract), "output_schema"); s != nil {
		r.Task.Contract = &Contract{ID: "llm-kit.invoke.output", Policy: ValidatedResult, Schema: s}
	}
	r.Task.Effort, r.OwnEffort = f.as(KindEffort).name("effort"), f.values["effort"] != nil
	r.Task.MaxTokens, r.Task.Timeout, r.Task.System = f.maxTokens(), f.seconds("timeout_s"), f.text("system")
	if r.Root, r.File = f.text("project_root"), f.text("file"); !f.has("file") {
		r.File = DefaultProjectFile
	}
	if f.has("codex_config") {
		r.Codex = new(readCodexConfig(f))
	}
	r.Consent = readConsent(f)
	return r, f.err()
}

func (r *Request) readMode(f fields) {
	if r.Mode = cmp.Or(f.text("mode"), ModeCompletion); r.Mode != ModeCompletion && r.Mode != ModeWorkspace {
		f.as(KindMode).want("mode", ModeCompletion+" or "+ModeWorkspace)
	}
	r.WorkingDir, r.Watch, r.Images = f.text("working_dir"), readPaths(f, "watch_files"), readPaths(f, "images")
	switch inWorkspace := r.Mode == ModeWorkspace; {
	case f.has("watch_files") && len(r.Watch) == 0:
		f.fail(KindPath, "watch_files is empty: leave it out to watch the whole tree")
	case !inWorkspace && f.has("watch_files"):
		f.fail(KindMode, `watch_files needs "mode": "workspace"`)
	case !inWorkspace && (f.has("working_dir") || f.has("expect_files")):
		f.fail(KindPath, `working_dir and expect_files need "mode": "workspace"`)
	case inWorkspace && r.WorkingDir == "":
		f.fail(KindPath, `"mode": "workspace" needs a working_dir`)
	}
	r.Expect = readPaths(f.as(KindPath), "expect_files")
}

// readPaths reads a list of files that lie under some directory, on any system.
func readPaths(f fields, key string) (paths []string) {
	seen := map[string]bool{}
	for i, item := range get[[]any](f, key, "a list of relative paths") {
		name, _ := item.(string)
		clean := path.Clean(name)
		hasDrive := len(clean) > 1 && clean[1] == ':'
		switch {
		case clean == "." || path.IsAbs(name) || hasDrive || strings.ContainsAny(name, "\\\x00") || slices.Contains(strings.Split(name, "/"), ".."):
			f.fail(KindPath, `%s[%d] must be the relative path of a file, written with "/" and without ".."`, key, i)
		case seen[clean]:
			f.fail(KindPath, "%s lists %q twice", key, clean)
		}
		seen[clean], paths = true, append(paths, clean)
	}
	return paths
}

func readConsent(f fields) (choice route.ConsentChoice) {
	if !f.has("consent") || json.Unmarshal(f.values["consent"], &choice.Policy) == nil {
		return choice
	}
	var object map[string]string
	err := json.Unmarshal(f.values["consent"], &object)
	scope := object["scope"]
	if err != nil || len(object) != 1 || scope == "" || scope != strings.TrimSpace(scope) {
		f.want("consent", `true, false or {"scope": "NAME"}`)
	}
	return route.ConsentChoice{Policy: true, Scope: scope}
}
