package kit

import (
	"strings"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/job"
)

// MaxSteps limits a job's max_steps.
const MaxSteps = 1000

// readCoding reads the keys of a job that changes files.
func (r *jobReader) readCoding(f jobFields, j *job.Job) {
	// Key by key, so that a job which names its directory stays isolated.
	workspace := func(key string) yamlfile.Node { return f.workspace.Get(key).Or(r.defaults.workspace.Get(key)) }
	j.Workspace = job.Workspace{
		Isolate: workspace("isolate").Bool(), BaseRef: strings.TrimSpace(workspace("base_ref").Word()),
		AllowUnchanged: workspace("allow_unchanged").Bool(), AllowFiles: oneOrMany(workspace("allow_files")),
	}
	if ref := workspace("base_ref"); ref.IsBlank() {
		ref.Fail("base_ref is empty")
	}
	j.Tools = job.Tools(r.get(f, "tools").OneOf(string(job.WorkspaceTools), string(job.NoTools)))
	if steps := r.get(f, "max_steps"); j.Tools == job.WorkspaceTools || f.Get("max_steps").Present() {
		j.MaxSteps = steps.Int(1, MaxSteps)
	}
	j.Setup, j.Sandbox = readSetup(r.get(f, "setup")), r.readSandbox(r.get(f, "sandbox"))
	j.Prove = r.get(f, "prove").Bool()
	j.Protect = append(oneOrMany(r.defaults.Get("protect")), oneOrMany(f.Get("protect"))...)
}

func readSetup(node yamlfile.Node) (setup job.Setup) {
	if node.IsMap() {
		f := node.Fields("command", "network")
		if node, setup.Network = f.Get("command"), f.Get("network").Bool(); !node.Present() {
			node.Missing("setup needs a command")
		}
	}
	if node.Present() {
		setup.Command = readCommand(node)
	}
	return setup
}

func (r *jobReader) readSandbox(node yamlfile.Node) job.Sandbox {
	if !node.IsMap() {
		if node.Present() && node.Word() != "host" {
			node.Want("host, or a mapping such as {image: golang:1.26}")
		}
		return job.Sandbox{Host: node.Present()}
	}
	f := node.Fields("image", "env", "caches", "memory_mb", "cpus", "pids")
	box := job.Sandbox{
		Image: strings.TrimSpace(f.Get("image").Word()), MemoryMB: f.Get("memory_mb").Int(16, 1<<20), PIDs: f.Get("pids").Int(16, 1<<20),
	}
	if box.Image == "" {
		f.Get("image").Missing("the sandbox needs an image")
	}
	if cpus := f.Get("cpus").Float(0.01, 1024); cpus != nil {
		box.CPUs = *cpus
	}
	for _, value := range variables(f.Get("env")) {
		box.Env = append(box.Env, value.Name+"="+value.Word())
	}
	for _, value := range variables(f.Get("caches")) {
		if !value.Present() {
			value.Fail("the cache %s names no directory", value.Name)
		}
		box.Caches = put(box.Caches, value.Name, r.readDirectory(value))
	}
	return box
}

// variables reads a mapping whose keys name environment variables.
func variables(node yamlfile.Node) []yamlfile.Node {
	entries := node.Entries()
	for _, value := range entries {
		rest := strings.TrimFunc(value.Name, func(r rune) bool { return r == '_' || r|0x20 >= 'a' && r|0x20 <= 'z' || r >= '0' && r <= '9' })
		if value.Name == "" || rest != "" || value.Name[0] <= '9' {
			value.Fail("%q cannot name a variable", value.Name)
		}
	}
	return entries
}
