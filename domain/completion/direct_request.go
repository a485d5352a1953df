package completion

import (
	"maps"
	"slices"

	"github.com/llm-kit-go/llm-kit/domain/route"
)

// Direct is a request of protocol 1, which names registry entries directly.
type Direct struct {
	// Endpoints are the ids to try, in order. None means the user's default.
	Endpoints []string
	// Model, or else Cheap, picks another model at each endpoint.
	Model string
	Cheap bool
	Task  Task
	// Home is the absolute path of the directory for a coding CLI whose task
	// asks for tools and names no Dir.
	Home    string
	Consent route.ConsentChoice

	// Requirements, if set, passes over the entries that do not meet them.
	Requirements route.Requirements
	// MaxAttempts limits how many entries are called. Zero means no limit.
	MaxAttempts int
}

// Routed reports whether the request leaves a choice of entries.
func (d *Direct) Routed() bool { return len(d.Endpoints) > 1 || d.Requirements != nil }

// ParseDirect reads a request of protocol 1. Its Task.Dir is as the request spells it.
func ParseDirect(text []byte) (*Direct, error) {
	f := readRequest(text, 1, directKeys())
	d := &Direct{Model: f.text("model"), Cheap: f.flag("cheap")}
	if id := f.text("endpoint"); id != "" {
		d.Endpoints = []string{id}
	}
	o := f.object("options").only(slices.Sorted(maps.Keys(optionKeys()))...)
	d.Task = Task{
		System: f.text("system"), Prompt: f.prompt(), Prefix: o.text("user_cache_prefix"),
		MaxTokens: o.maxTokens(), Temperature: get[*float64](o, "temperature", "a number"), Effort: o.text("effort"),
		Timeout: o.seconds("timeout_s"), ClientID: o.text("client_id"), Extras: o.object("extras").values,
		Contract: readContract(o, "output_contract"),
		Dir:      o.text("cwd"), AllowedTools: o.text("allowed_tools"), DisallowedTools: o.text("disallowed_tools"),
	}
	if o.has("max_retries") {
		d.Task.Tries = int(get[uint8](o, "max_retries", "a whole number from 0 to 255")) + 1
	}
	get[int64](o, "cache_salt", "a whole number")
	mode := o.name("system_prompt_mode")
	if d.Task.AppendSystem = mode == "append"; mode != "" && mode != "replace" && mode != "append" {
		o.want("system_prompt_mode", "replace or append")
	}
	return d, f.err()
}
