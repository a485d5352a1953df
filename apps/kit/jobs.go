package kit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/job"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/schema"
)

// The limits of a job file, beside its size.
const (
	MaxJobs     = 100_000
	MaxParallel = 4096
	MaxAttempts = 1000
)

// LoadJobs reads a job file. If models is not empty, it replaces every job's own.
func LoadJobs(env Env, registry *route.Registry, path string, models []string) (*job.File, error) {
	source, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	file := &job.File{Path: env.Abs(env.Dir, path)}
	r := jobReader{
		env: env, registry: registry, dir: filepath.Dir(file.Path), override: models,
		idLines: map[string]int{}, schemas: map[string]error{}, directories: map[string]error{},
	}
	list := source.Root
	if list.Name = "jobs"; !list.IsList() {
		list = r.readTop(source.Root, file)
	}
	items := list.Items()
	switch {
	case len(items) > MaxJobs:
		list.Fail("there are %d jobs, and the limit is %d", len(items), MaxJobs)
		items = nil
	case len(items) == 0 && source.Err() == nil:
		list.Missing("there are no jobs: list them under jobs:")
	}
	for _, item := range items {
		if item.Name = "a job"; !item.Present() {
			item.Fail("a job is empty")
		} else if f := newJobFields(item, jobKeys); item.IsMap() {
			file.Jobs = append(file.Jobs, r.read(f))
		}
	}
	if source.Err() == nil { // Otherwise a part may only seem to be missing.
		told := map[string]bool{} // A fault in the defaults is told for its first job only.
		for _, fault := range file.Faults() {
			f := newJobFields(items[fault.Job], jobKeys)
			node := f.under(fault.Key).Or(r.defaults.under(fault.Key)).Or(f.id)
			if place := fmt.Sprint(node.Line(), fault.Err); !told[place] {
				told[place] = true
				node.Fail("job %q: %v", file.Jobs[fault.Job].ID, fault.Err)
			}
		}
	}
	return file, source.Err()
}

// readTop reads the settings of the whole file, and returns its list of jobs.
func (r *jobReader) readTop(root yamlfile.Node, file *job.File) yamlfile.Node {
	top := root.Fields("jobs", "defaults", "max_parallel", "budget", "timeout", "quota_wait", "disallowed_tools", "workspace_root")
	file.MaxParallel, file.Timeout = top.Get("max_parallel").Int(1, MaxParallel), top.Get("timeout").Duration()
	file.DisallowedTools = readRules(top.Get("disallowed_tools"))
	file.Budget = readCap(top.Get("budget"))
	if node := top.Get("quota_wait"); node.Present() {
		wait, err := ParseWait(node.Word())
		node.Check(err)
		file.QuotaWait = &wait
	}
	if node := top.Get("workspace_root"); node.Present() {
		file.WorkspaceRoot = r.env.Abs(r.dir, node.Word())
	}
	r.defaults = newJobFields(top.Get("defaults"), jobKeys[1:])
	return top.Get("jobs")
}

// jobKeys are the keys of a job. All but the first may also be under defaults:.
var jobKeys = []string{
	"id", "prompt", "system", "user", "needs", "models", "schema", "contract", "command", "contract_directory",
	"directory", "cwd", "max_attempts", "options", "requirements", "model_efforts", "model_options", "model_requirements",
	"workspace", "tools", "max_steps", "setup", "sandbox", "prove", "protect",
}

// jobFields holds the values of a job, or of the defaults. Those that can be
// written in several ways have one name each.
type jobFields struct {
	yamlfile.Fields
	id, system, user, command, checkDir, workDir yamlfile.Node
	options, workspace                           yamlfile.Fields
}

func newJobFields(node yamlfile.Node, keys []string) jobFields {
	f := node.Fields(keys...)
	j := jobFields{
		Fields: f, id: f.Get("id"), system: f.Get("system"), user: f.Get("prompt", "user"),
		command: f.Get("contract", "command"), checkDir: f.Get("contract_directory"), workDir: f.Get("directory", "cwd"),
		options: f.Get("options").Fields(optionKeys...),
	}
	if j.user.IsMap() && j.user.Name == "prompt" {
		prompt := j.user.Fields("system", "user", "system_prompt", "user_prompt")
		j.user, j.system = prompt.Get("user", "user_prompt"), once(prompt.Get("system", "system_prompt"), j.system)
	}
	if j.command.IsMap() && j.command.Name == "contract" {
		contract := j.command.Fields("command", "directory", "cwd")
		j.command, j.checkDir = contract.Get("command"), once(contract.Get("directory", "cwd"), j.checkDir)
	}
	if node := f.Get("workspace"); node.IsMap() {
		j.workspace = node.Fields("directory", "path", "cwd", "isolate", "base_ref", "allow_unchanged", "allow_files")
		j.workDir = j.workDir.Or(j.workspace.Get("directory", "path", "cwd"))
	} else {
		j.workDir = j.workDir.Or(node)
	}
	return j
}

// under returns the value that a [job.Fault] names.
func (f *jobFields) under(key string) yamlfile.Node {
	if key == "prompt" {
		return f.user
	}
	return f.Get(key)
}

// once returns whichever of two places holds a value.
func once(a, b yamlfile.Node) yamlfile.Node {
	if a.Present() && b.Present() {
		b.Fail("%s is also given on line %d: keep one", b.Name, a.Line())
	}
	return a.Or(b)
}

type jobReader struct {
	env      Env
	registry *route.Registry
	dir      string
	override []string
	defaults jobFields

	idLines map[string]int
	// Many jobs share these, and each is looked at once.
	schemas, directories map[string]error
}

// get returns the job's value under a key, or else the default.
func (r *jobReader) get(f jobFields, key string) yamlfile.Node {
	return f.Get(key).Or(r.defaults.Get(key))
}

func (r *jobReader) read(f jobFields) job.Job {
	d := &r.defaults
	j := job.Job{
		ID:          r.readID(f.id),
		Prompt:      job.Prompt{System: f.system.Or(d.system).Text()},
		MaxAttempts: r.get(f, "max_attempts").Int(1, MaxAttempts),
	}
	user := f.user.Or(d.user)
	if j.Prompt.User = user.Text(); !user.Present() || user.IsBlank() {
		user.Missing("job %q has no prompt", j.ID)
	}
	for _, id := range oneOrMany(r.get(f, "needs")) {
		j.Needs = append(j.Needs, strings.TrimSpace(id))
	}
	j.Models = r.readModels(j.ID, r.get(f, "models"))
	r.readOptions(f, &j)
	r.readCoding(f, &j)

	command, wanted := f.command.Or(d.command), r.get(f, "schema")
	if !command.Present() && !wanted.Present() {
		command.Or(wanted).Missing("nothing checks the answer of job %q: give it a contract or a schema", j.ID)
	}
	checkDir, workDir := f.checkDir.Or(d.checkDir), f.workDir.Or(d.workDir)
	if command.Present() {
		j.Contract = job.Contract{Command: readCommand(command), Directory: r.readDirectory(checkDir.Or(workDir))}
	}
	// A job that only asks for JSON has no place to work in, unless it names one.
	if command.Present() || workDir.Present() || j.Workspace.Isolate {
		j.Directory = r.readDirectory(workDir.Or(checkDir))
	}
	if j.Schema = readAnswerSchema(wanted); j.Schema != nil {
		wanted.Check(checkOnce(r.schemas, string(j.Schema), func() error {
			_, err := schema.Compile(j.Schema)
			return err
		}))
	}
	return j
}

// oneOrMany reads a list of words, in which a single one needs no brackets.
func oneOrMany(node yamlfile.Node) []string {
	if node.Present() && !node.IsList() {
		return []string{node.Word()}
	}
	return node.Words()
}

func (r *jobReader) readID(node yamlfile.Node) string {
	id := strings.TrimSpace(node.Word())
	if first, taken := r.idLines[id]; !node.Present() {
		node.Missing("a job needs an id")
	} else if taken {
		node.Fail("duplicate id %q, first used on line %d", id, first)
	} else {
		node.Check(durable.CheckUnitID(id))
		r.idLines[id] = node.Line()
	}
	return id
}

func (r *jobReader) readModels(jobID string, node yamlfile.Node) []string {
	if len(r.override) > 0 {
		return r.override
	}
	if !node.Present() {
		if r.registry.Default == "" {
			node.Missing("job %q names no models: give it models:, or pass --model", jobID)
		}
		return []string{r.registry.Default}
	}
	return readModelIDs(r.env, r.registry, r.dir, node)
}

func readCommand(node yamlfile.Node) []string {
	var argv []string
	if node.IsList() {
		argv = node.Words()
	} else {
		parser := shellwords.Parser{}
		words, err := parser.Parse(node.Word())
		// Without its second half, "make && make test" could accept anything.
		if argv = words; err != nil || parser.Position >= 0 || strings.Contains(strings.TrimSpace(node.Word()), "\n") {
			node.Fail("no shell runs this command, so it must be one line with balanced quotes and no ; & | < > or ( ): for a shell, write [sh, -c, \"...\"]")
			return nil
		}
	}
	if (len(argv) == 0 || argv[0] == "") && !node.IsMap() {
		node.Fail("the command is empty")
	}
	return argv
}

// readDirectory returns a directory that must exist. With no word on it, that is
// the one that the run was started in.
func (r *jobReader) readDirectory(node yamlfile.Node) string {
	if !node.Present() {
		return r.env.Dir
	}
	dir := r.env.Abs(r.dir, node.Word())
	node.Check(checkOnce(r.directories, dir, func() error {
		info, err := os.Stat(dir)
		if errors.Is(err, os.ErrNotExist) || err == nil && !info.IsDir() {
			return fmt.Errorf("%s is not a directory", dir)
		}
		return err
	}))
	return dir
}

func checkOnce(verdicts map[string]error, key string, check func() error) error {
	err, checked := verdicts[key]
	if !checked {
		err = check()
		verdicts[key] = err
	}
	return err
}
