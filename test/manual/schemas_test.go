package manual

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/llm-kit-go/llm-kit/apps/kit"
	"github.com/llm-kit-go/llm-kit/apps/kit/fileschema"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

var update = flag.Bool("update", false, "write docs/schemas anew")

func TestPublishedSchemasAreCurrent(t *testing.T) {
	p := clitest.New(t)
	var listed struct{ Kinds []struct{ Kind string } }
	p.Run("schema").Exits(0).JSON(&listed)
	for _, k := range listed.Kinds {
		path, printed := inCheckout("docs", "schemas", k.Kind+".schema.json"), p.Run("schema", k.Kind).Exits(0).Stdout
		if *update {
			must(0, write(path, printed))
		}
		if published, _ := os.ReadFile(path); string(published) != printed {
			t.Errorf("%s is out of date: go test ./test/manual -run Published -update", path)
		}
	}
	if files := must(os.ReadDir(inCheckout("docs", "schemas"))); len(files) != len(listed.Kinds) {
		t.Errorf("docs/schemas has %d files for %d kinds", len(files), len(listed.Kinds))
	}
	p.Run("schema", "job").Exits(2, `did you mean "jobs"`)
}

func TestInitPointsEachFileAtASchemaBesideIt(t *testing.T) {
	p := clitest.New(t)
	p.Run("init").Exits(0)
	p.Write("tickets.csv", "id,text\n1,Hello\n")
	p.CommitAll(".")
	p.Env = append(p.Env, "XDG_CONFIG_HOME="+p.Path("config"))
	for _, flag := range []string{"--quickstart", "--jobs", "--registry", "--pipeline=tickets.csv"} {
		p.Run("init", flag).Exits(0)
	}
	pointer := regexp.MustCompile(`^(?:# yaml-language-server: \$schema=|\{\s*"\$schema": ")(\./[a-z.]+)`)
	for name, kind := range map[string]string{
		"quickstart/jobs.yaml": "jobs", "jobs.yaml": "jobs", "pipeline.yaml": "pipeline", "config/llm-kit/model-endpoints.yaml": "registry",
		kit.CouncilConfig: "council", kit.CouncilRoster: "roster",
	} {
		match := pointer.FindStringSubmatch(p.Read(name))
		if match == nil || p.Read(filepath.Join(filepath.Dir(name), match[1])) != string(must(fileschema.Lookup(kind)).JSON()) {
			t.Errorf("%s does not lead to the schema of %s", name, kind)
		}
		if err := schemas()[kind].Validate(must(decode(p.Read(name)))); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	p.Run("orchestrate", "validate").Exits(0)
}

// seeds are documents in which the probes below are planted. A loader reads some
// keys only beside others, so a kind may need several.
var seeds = map[string][]string{
	"jobs": {
		`{defaults: {tools: workspace, contract: {command: c}}, jobs: [{}]}`,
		`{jobs: [{contract: {command: c}}]}`,
		`[{contract: {command: c}}]`,
	},
	"pipeline": {`{mcp_servers: {x: {command: c}}, steps: [{tools: [time], validate: [{contains: a}]}]}`, `{mcp_servers: {x: {url: "https://example.com"}}}`},
	"agent":    {`{mcp_servers: {x: {command: c}}}`, `{mcp_servers: {x: {url: "https://example.com"}}}`},
	"registry": {`{models: {x: {base_url: "http://localhost"}}}`},
	"council": {
		`{providers: {x: {kind: openai}}, modelAliases: {x: {candidates: [{provider: x}]}}, mcpServers: {x: {transport: stdio}}}`,
		`{mcpServers: {x: {transport: streamable-http}}}`,
	},
	"consent":   {`{schema: 2}`},
	"overrides": {`{schema_version: 1}`},
	"models":    {`{catalog: [{id: a, label: a, endpoint: ollama, model: m}]}`},
}

// A loader knows these keys only to say why they are not supported.
var refusedKeys = []string{"conserve_usage", "import"}

// prober compares one kind's schema with its loader, place by place.
type prober struct {
	*testing.T
	kind fileschema.Kind
	env  kit.Env
	// words holds all that a loader could know as a key or a choice.
	words []string
}

// vocabulary is every name that the loaders' source spells out, or takes from a list.
func vocabulary() []string {
	words := slices.Concat(route.Kinds(), pipeline.Tests())
	for _, path := range must(filepath.Glob(inCheckout("apps", "kit", "*.go"))) {
		if !strings.HasSuffix(path, "_test.go") {
			for _, match := range regexp.MustCompile(`"([a-z$][\w-]*)"`).FindAllSubmatch(must(os.ReadFile(path)), -1) {
				words = append(words, string(match[1]))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(words)))
}

func TestSchemasAgreeWithTheLoaders(t *testing.T) {
	words := vocabulary()
	for _, k := range fileschema.Kinds() {
		t.Run(k.Name, func(t *testing.T) {
			t.Parallel()
			p := prober{t, k, kit.Env{Dir: t.TempDir(), Vars: []string{"HOME=" + t.TempDir()}}, words}
			must(0, write(filepath.Join(p.env.Dir, ".llm-kit", "models.yaml"), "version: 1"))
			must(0, write(usualPath(p.env, k), "{}"))
			p.visit(nil, schemas()[k.Name].Schema())
		})
	}
}

// planted returns document with value at path, whose steps are keys, or "0" for a list's first item.
func planted(document any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	if list, _ := document.([]any); path[0] == "0" {
		return []any{planted(append(list, nil)[0], path[1:], value)}
	}
	mapping, _ := document.(object)
	return merged(mapping, object{path[0]: planted(mapping[path[0]], path[1:], value)})
}

// faults returns what the loader says of each seed with value at path.
func (p prober) faults(path []string, value any) string {
	var all strings.Builder
	sources := seeds[p.kind.Name]
	if sources == nil {
		sources = []string{"{}"}
	}
	for _, seed := range sources {
		file := usualPath(p.env, p.kind)
		must(0, os.WriteFile(file, must(json.Marshal(planted(must(decode(seed)), path, value))), 0o600))
		fmt.Fprintln(&all, loadFile(p.env, route.NewRegistry(), p.kind.Name, file))
	}
	if regexp.MustCompile(`(?m)^and \d+ more`).MatchString(all.String()) {
		p.Fatalf("%v: too many faults to see them all:\n%s", path, &all)
	}
	return all.String()
}

// misshapen finds the faults that are about a value's form, whatever it refers to.
var misshapen = regexp.MustCompile(`.*(must be [^:]*, not (a list|a mapping|text|"[^"]*")|must be from|unknown (key|[\w ]+) "[^"]*": (did|choose)).*`)

func (p prober) accepts(path []string, values ...any) {
	for _, value := range values {
		for _, fault := range misshapen.FindAllString(p.faults(path, value), -1) {
			if !strings.Contains(fault, "unknown model") {
				p.Errorf("%v: the schema takes %v, and the loader says: %s", path, value, fault)
			}
		}
	}
}

// rejects wants each value to draw a fault that the usual one does not.
func (p prober) rejects(path []string, usual any, values ...any) {
	anyway := p.faults(path, usual)
	isNew := func(fault string) bool { return !strings.Contains(anyway, fault) }
	for _, value := range values {
		if !slices.ContainsFunc(strings.Split(p.faults(path, value), "\n"), isNew) {
			p.Errorf("%v: the loader takes %v, and the schema does not", path, value)
		}
	}
}

func (p prober) visit(path []string, schema *jsonschema.Schema) {
	forms := schema.AnyOf
	if forms == nil {
		forms = []*jsonschema.Schema{schema}
	}
	for typ, value := range (object{"array": []any{}, "object": object{}}) {
		if slices.ContainsFunc(forms, func(form *jsonschema.Schema) bool { return form.Type == typ }) {
			p.accepts(path, value)
		} else if schema.Type != "" || schema.Types != nil || schema.AnyOf != nil {
			p.rejects(path, schema.Minimum, value)
		}
	}
	for _, form := range forms {
		switch {
		case form.Properties != nil:
			p.visitKeys(path, form)
		case form.AdditionalProperties != nil:
			p.visit(append(slices.Clip(path), "x"), form.AdditionalProperties)
		case form.Items != nil:
			p.visit(append(slices.Clip(path), "0"), form.Items)
		case form.Enum != nil:
			p.visitChoices(path, form.Enum)
		case form.Maximum != nil:
			step := map[string]float64{"integer": 1, "number": 0.001}[form.Type]
			p.accepts(path, *form.Minimum, *form.Maximum)
			p.rejects(path, *form.Minimum, *form.Minimum-step, *form.Maximum+step)
		case form.Type == "boolean":
			p.accepts(path, true, false)
			p.rejects(path, false, "maybe")
		case form.Type == "string":
			p.accepts(path, "8h")
		case slices.Contains(form.Types, "number"):
			p.accepts(path, "8h", 1)
		}
	}
}

func (p prober) visitChoices(path []string, choices []any) {
	p.accepts(path, choices...)
	// The fault lists the loader's choices, or the first of many.
	_, listed, found := strings.Cut(p.faults(path, "qqqqqqqqqqqq"), `"qqqqqqqqqqqq": choose from `)
	if !found {
		p.rejects(path, choices[0], "qqqqqqqqqqqq")
		return
	}
	listed, _, _ = strings.Cut(listed, "\n")
	for word := range strings.SplitSeq(listed, ", ") {
		if word != "..." && !slices.Contains(choices, any(word)) {
			p.Errorf("%v: the loader takes %q, and the schema does not", path, word)
		}
	}
}

func (p prober) visitKeys(path []string, schema *jsonschema.Schema) {
	listed := slices.Sorted(maps.Keys(schema.Properties))
	// Few enough at once that the loader lists every fault.
	for batch := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(slices.Concat(listed, p.words)))), 14) {
		keys := object{}
		for _, word := range batch {
			keys[word] = nil
		}
		faults := p.faults(path, keys)
		for _, word := range batch {
			known := !strings.Contains(faults, fmt.Sprintf("unknown key %q", word))
			if known != slices.Contains(listed, word) && !slices.Contains(refusedKeys, word) {
				p.Errorf("%v: the key %q: the loader knows it: %t, and the schema: %t. See apps/kit/fileschema", path, word, known, !known)
			}
		}
	}
	if closed := schema.AdditionalProperties; closed == nil || closed.Not == nil {
		p.Errorf("%v: the schema takes any key", path)
	}
	for _, name := range listed {
		if schema.Properties[name].Description == "" {
			p.Errorf("%v: %s has no description", path, name)
		}
		p.visit(append(slices.Clip(path), name), schema.Properties[name])
	}
}
