package kit

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile"
	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/agent/builtin"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/pipeline"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

// LoadPipeline reads a pipeline file. If models is not empty, it replaces the
// file's and every step's. The pipeline is named by its output's path from the
// store's directory, so that a project can be moved together with its store.
func LoadPipeline(env Env, registry *route.Registry, path, storeDir string, models []string) (*pipeline.Pipeline, error) {
	source, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	top := pipelineFields(source.Root)
	top.Get("version").Int(1, 1)
	r := pipelineReader{env: env, registry: registry, path: path, dir: filepath.Dir(env.Abs(env.Dir, path)), override: models}
	p := &pipeline.Pipeline{
		File: env.Abs(env.Dir, path),
		Key:  top.Get("key").Word(), Budget: readCap(top.Get("budget")), Concurrency: top.Get("concurrency").Int(1, MaxParallel),
		Batch: top.Get("batch").Bool(), Deadline: readDeadline(top.Get("deadline")), Models: r.readModels(top.Get("models")),
	}
	if deadline := top.Get("deadline"); deadline.Present() && !p.Batch {
		deadline.Fail("deadline is for batch: true, since live calls are made as soon as they can be")
	}
	if len(p.Models) == 0 && registry.Default != "" {
		p.Models = []string{registry.Default}
	}
	output := r.readTables(p, top)
	if p.Name, err = filepath.Rel(storeDir, output); err != nil {
		p.Name = output
	}
	p.Name = filepath.ToSlash(p.Name)

	r.readServers(top)
	items := top.Get("steps").Items()
	if len(items) == 0 {
		top.Get("steps").Missing("there are no steps: list them under steps:")
	}
	for _, item := range items {
		item.Name = "a step"
		step := r.readStep(item)
		if len(step.Models)+len(p.Models) == 0 && source.Err() == nil {
			item.Fail("step %q names no models: give the file or the step models:, or pass --model", step.ID)
		}
		p.Steps = append(p.Steps, step)
	}
	return p, source.Err()
}

type pipelineReader struct {
	env       Env
	registry  *route.Registry
	path, dir string
	override  []string
	servers   []toolserver.Server
}

func pipelineFields(node yamlfile.Node) yamlfile.Fields {
	return node.Fields("version", "input", "sheet", "encoding", "key", "output", "models", "budget", "concurrency",
		"batch", "deadline", "mcp_servers", "steps")
}

func stepFields(node yamlfile.Node) yamlfile.Fields {
	return node.Fields("id", "system", "prompt", "schema", "models", "escalate", "max_attempts", "timeout",
		"max_tokens", "temperature", "effort", "extras", "validate", "tools", "max_tool_rounds")
}

func (r *pipelineReader) readServers(top yamlfile.Fields) {
	for _, node := range top.Get("mcp_servers").Entries() {
		r.servers = append(r.servers, readToolServer(r.env, r.dir, node))
	}
}

// readGear returns a step with only its id, its tools and what judges its answers.
func (r *pipelineReader) readGear(f yamlfile.Fields) pipeline.Step {
	s := pipeline.Step{ID: f.Get("id").Word(), Tools: r.readTools(f.Get("tools"), f.Get("max_tool_rounds"))}
	for _, item := range f.Get("validate").Items() {
		r.readValidator(&s, item)
	}
	return s
}

func readCap(node yamlfile.Node) *money.USD {
	if !node.Present() {
		return nil
	}
	limit, err := budget.ParseCap(node.Word())
	node.Check(err)
	return &limit
}

// readDeadline wants a unit on a length of time, since 8 seconds is never what is meant.
func readDeadline(node yamlfile.Node) pipeline.Deadline {
	text := node.Word()
	if after, err := time.ParseDuration(text); err == nil && after > 0 {
		return pipeline.Deadline{After: after}
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return pipeline.Deadline{At: at}
		}
	}
	if text != "" {
		node.Want("a length of time such as 8h, or a moment such as 2030-01-31 07:00")
	}
	return pipeline.Deadline{}
}

// readTables sets the pipeline's input and output, and returns the output's path.
func (r *pipelineReader) readTables(p *pipeline.Pipeline, top yamlfile.Fields) string {
	in, out, encoding := top.Get("input"), top.Get("output"), top.Get("encoding").Word()
	input := tablefile.File{Path: r.env.Abs(r.dir, in.Word()), Encoding: encoding, Sheet: top.Get("sheet").Word()}
	output := tablefile.File{Path: r.env.Abs(r.dir, out.Word())}
	p.Input, p.Output = input, output

	inputInfo, missing := os.Stat(input.Path)
	switch pattern := in.Word(); {
	case !in.Present():
		in.Missing("there is no input: name a table, such as input: tickets.csv")
	case missing != nil && strings.ContainsAny(pattern, "*?[{"):
		if strings.HasPrefix(pattern, "~") {
			pattern = input.Path
		}
		p.Input = tablefile.Glob{Dir: r.dir, Pattern: pattern, Encoding: encoding, Except: output.Path}
		if p.Key == "" {
			p.Key = tablefile.PathColumn
		}
	case missing != nil:
		in.Check(missing)
	case !inputInfo.Mode().IsRegular():
		in.Fail("input must be a file, or a pattern such as notes/*.txt")
	default:
		in.Check(input.Check())
	}
	switch outputInfo, err := os.Stat(output.Path); {
	case !out.Present():
		out.Missing("there is no output: name a table, such as output: answers.csv")
	case err == nil && missing == nil && os.SameFile(inputInfo, outputInfo):
		out.Fail("output is the same file as input: name another")
	default:
		out.Check(output.Check())
	}
	return output.Path
}

func (r *pipelineReader) readModels(node yamlfile.Node) []string {
	if len(r.override) > 0 {
		return r.override
	}
	return readModelIDs(r.env, r.registry, r.dir, node)
}

func (r *pipelineReader) readStep(node yamlfile.Node) pipeline.Step {
	f := stepFields(node)
	gear := r.readGear(f)
	s := pipeline.Step{
		ID: gear.ID, System: f.Get("system").Text(), Prompt: f.Get("prompt").Text(),
		Models: r.readModels(f.Get("models")), Escalate: readModelIDs(r.env, r.registry, r.dir, f.Get("escalate")),
		MaxAttempts: f.Get("max_attempts").Int(1, MaxAttempts), Timeout: f.Get("timeout").Duration(),
		MaxTokens: f.Get("max_tokens").Int(1, maxCount), Temperature: f.Get("temperature").Float(0, 2),
		Effort: strings.ToLower(f.Get("effort").Text()), Extras: f.Get("extras").Object(),
		Tools: gear.Tools, Rules: gear.Rules, Validators: gear.Validators, Place: fmt.Sprintf("%s:%d", r.path, node.Line()),
	}
	for _, key := range []string{"id", "prompt"} {
		if value := f.Get(key); !value.Present() || value.IsBlank() {
			value.Missing("the step has no %s", key)
		}
	}
	s.Schema = readAnswerSchema(f.Get("schema"))
	return s
}

func (r *pipelineReader) readValidator(s *pipeline.Step, node yamlfile.Node) {
	f := node.Fields(append(pipeline.Tests(), "field", "command")...)
	before := len(s.Rules)
	for _, test := range pipeline.Tests() {
		if value := f.Get(test); value.Present() {
			s.Rules = append(s.Rules, pipeline.Rule{Field: f.Get("field").Word(), Test: test, Value: value.Word()})
		}
	}
	switch command := f.Get("command"); {
	case command.Present() && f.Get("field").Present():
		command.Fail("a command is given the whole answer: put it in an item of its own, with no field")
	case command.Present():
		argv := readCommand(command)
		version, err := r.digestFiles(argv)
		command.Check(err)
		s.Validators = append(s.Validators, pipeline.Validator{Command: argv, Dir: r.dir, Version: version})
	case len(s.Rules) == before && node.IsMap() && len(node.Entries()) <= 1:
		f.Get("field").Or(node).Missing("this tests nothing: give it a command, or one of %s", strings.Join(pipeline.Tests(), ", "))
	}
}

// digestFiles stands for the content of the files that a command names, so that
// answers are judged again when its script changes.
func (r *pipelineReader) digestFiles(argv []string) (string, error) {
	digest := sha256.New()
	for _, word := range argv {
		path := r.env.Abs(r.dir, word)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		if _, err = io.Copy(digest, file); errors.Join(err, file.Close()) != nil {
			return "", fmt.Errorf("%s cannot be read", path)
		}
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil)), nil
}

func (r *pipelineReader) readTools(list, rounds yamlfile.Node) *pipeline.Tools {
	items := list.Items()
	if len(items) == 0 {
		if rounds.Present() {
			rounds.Fail("max_tool_rounds is for a step with tools")
		}
		return nil
	}
	tools, plugins := &pipeline.Tools{MaxRounds: rounds.Int(1, MaxAttempts)}, builtin.All()
	var names []string
	for _, server := range r.servers {
		names = append(names, server.Name)
	}
	for _, plugin := range plugins {
		names = append(names, plugin.Name())
	}
	for _, item := range items {
		switch i := slices.Index(names, item.Word()); {
		case i < 0:
			item.Fail("%q is none of mcp_servers, and no built-in plugin: %s", item.Word(), spell.Hint(item.Word(), names))
		case i < len(r.servers):
			tools.Servers = append(tools.Servers, r.servers[i])
		default:
			tools.Plugins = append(tools.Plugins, plugins[i-len(r.servers)])
		}
	}
	return tools
}
