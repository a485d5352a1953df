package kit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/policy"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// optionKeys are the keys of options:. The first four may differ by model.
var optionKeys = []string{"max_tokens", "temperature", "effort", "extras", "allowed_tools", "disallowed_tools", "system_prompt_mode"}

const perModelOptions = 4

// readOptions reads what shapes a job's calls, for all its models and for each.
func (r *jobReader) readOptions(f jobFields, j *job.Job) {
	option := func(key string) yamlfile.Node { return f.options.Get(key).Or(r.defaults.options.Get(key)) }
	j.Options = callOptions(option)
	j.Options.AllowedTools = readRules(option("allowed_tools"))
	j.Options.SystemPromptMode = option("system_prompt_mode").OneOf("replace", "append")
	// A job's own list adds to the default one, so that it cannot lift a denial by accident.
	j.Options.DisallowedTools = strings.TrimSpace(readRules(r.defaults.options.Get("disallowed_tools")) + " " + readRules(f.options.Get("disallowed_tools")))

	shared := r.get(f, "requirements")
	var needs route.Requirements
	j.Requirements, needs = readRequirements(shared)
	for id, node := range r.byModel(f, "model_requirements", j) {
		text, own := readRequirements(node)
		for key := range own {
			if _, twice := needs[key]; twice {
				node.Fail("the requirement %q is also given on line %d, for every model: keep one", key, shared.Line())
			}
		}
		j.ModelRequirements = put(j.ModelRequirements, id, text)
	}

	efforts := r.byModel(f, "model_efforts", j)
	for id, node := range efforts {
		if node.IsBlank() || !node.Present() {
			node.Fail("the effort of %s is empty", node.Name)
		}
		node.Name = "an effort"
		j.ModelOptions = put(j.ModelOptions, id, job.Options{Effort: strings.ToLower(once(option("effort"), node).Text())})
	}
	for id, node := range r.byModel(f, "model_options", j) {
		own := node.Fields(optionKeys[:perModelOptions]...)
		j.ModelOptions = put(j.ModelOptions, id, callOptions(func(key string) yamlfile.Node {
			if once(option(key), own.Get(key)); key == "effort" {
				return once(efforts[id], own.Get(key))
			}
			return own.Get(key)
		}))
	}
}

func callOptions(option func(key string) yamlfile.Node) job.Options {
	return job.Options{
		MaxTokens: option("max_tokens").Int(1, maxCount), Temperature: option("temperature").Float(0, 2),
		Effort: strings.ToLower(option("effort").Text()), Extras: option("extras").Object(),
	}
}

// byModel reads a mapping that, unless it is empty, names exactly the job's models.
func (r *jobReader) byModel(f jobFields, key string, j *job.Job) map[string]yamlfile.Node {
	node := r.get(f, key)
	var values map[string]yamlfile.Node
	for _, value := range node.Entries() {
		values = put(values, r.env.AnchorModels(r.registry, r.dir, []string{value.Name})[0], value)
	}
	if len(values) == 0 || len(r.override) > 0 || j.Models == nil { // Under --model, those that it names keep their own.
		return values
	}
	misspelt := false
	for _, id := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(j.Models, id) {
			misspelt = true
			values[id].Fail("%s names %q, which is not among the job's models: %s", key, id, spell.Hint(id, j.Models))
		}
	}
	for _, id := range j.Models {
		if _, named := values[id]; !named && !misspelt {
			node.Fail("%s must name each of the job's models, and lacks %q", key, id)
		}
	}
	return values
}

func put[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

func readRequirements(node yamlfile.Node) (json.RawMessage, route.Requirements) {
	text := node.JSON()
	if text == nil {
		return nil, nil
	}
	needs, err := route.ParseRequirements(text)
	node.Check(err)
	return text, needs
}

// readRules reads a list of tools, written as one text or as a list.
func readRules(node yamlfile.Node) string {
	rules := oneOrMany(node)
	for _, rule := range rules {
		parsed, err := policy.ParseRules(rule)
		node.Check(err)
		for _, r := range parsed {
			// A coding CLI would take it in silence, and match nothing.
			if strings.ContainsAny(r.Tool[len(r.Tool)-1:], `.;:"'`) || strings.ContainsFunc(r.Tool, func(c rune) bool { return c > unicode.MaxASCII }) {
				node.Fail("%s: %q is no tool's name", node.Name, r.Tool)
			}
		}
	}
	return strings.Join(rules, " ")
}
