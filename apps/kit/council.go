package kit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// A project's council files, from its root.
const (
	CouncilConfig  = ".agent-kit/orchestrator.json"
	CouncilRoster  = ".agent-kit/agent-roster.json"
	councilRuntime = ".agent-kit/runtime"
)

// usualMutators may change files in a project that lists no mutationAgents.
var usualMutators = []string{
	"supabase-postgres-engineer", "nextjs-engineer", "frontend-design-lead", "marketing-copy-lead",
	"qa-engineer", "docs-maintainer", "deployment-observability-engineer",
}

// AtCouncilRoot returns the surroundings of the nearest project, here or above,
// that has a council. It looks no further than the top of the repository.
func (e Env) AtCouncilRoot() Env {
	for dir := e.Dir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, CouncilConfig)); err == nil {
			e.Dir = dir
			return e
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return e
		}
	}
}

// CouncilStore returns the store that the project's databasePath names, or "". It
// reads nothing else, so a run can go on while the config is being edited.
func (e Env) CouncilStore() string {
	file, err := readProjectJSON(e, CouncilConfig)
	if err != nil {
		return ""
	}
	for _, value := range file.Root.Entries() {
		if value.Name == "databasePath" {
			return readDatabasePath(e, value)
		}
	}
	return ""
}

// CouncilRuntimeFiles returns the files that a databasePath could have named.
func (e Env) CouncilRuntimeFiles() (paths []string) {
	root := filepath.Join(e.Dir, councilRuntime)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // What cannot be read holds no run for us.
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		if path == filepath.Join(root, "runs") || strings.HasSuffix(path, "-locks") && err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return paths
}

func readDatabasePath(env Env, node yamlfile.Node) string {
	path := filepath.ToSlash(filepath.Clean(strings.ReplaceAll(node.Text(), `\`, "/")))
	if !strings.HasPrefix(path, councilRuntime+"/") {
		if node.Present() {
			node.Fail("databasePath must be a file in %s, which git ignores", councilRuntime)
		}
		return ""
	}
	return filepath.Join(env.Dir, path)
}

func readProjectJSON(env Env, name string) (*yamlfile.File, error) {
	data, err := readInProject(env, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s in %s: llm-kit init writes one to start from", name, env.Dir)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	file, err := yamlfile.ParseJSON(name, data)
	if err == nil {
		file.ListAll = true
	}
	return file, err
}

// councilReader fills in a project from its two files.
type councilReader struct {
	*council.Project
	env      Env
	registry *route.Registry
	config   yamlfile.Fields
}

// LoadCouncil reads the council of the project at env.Dir. Its error lists every
// fault in both files, each with its line, and quotes no secret.
func LoadCouncil(env Env, registry *route.Registry) (*council.Project, error) {
	config, configErr := readProjectJSON(env, CouncilConfig)
	roster, rosterErr := readProjectJSON(env, CouncilRoster)
	if err := errors.Join(configErr, rosterErr); err != nil {
		return nil, err
	}
	redactor := redact.New()
	for _, name := range keyVariables(registry) {
		redactor.Add(env.Get(name))
	}
	refuseSecrets(redactor, config.Root)
	refuseSecrets(redactor, roster.Root)

	r := &councilReader{Project: &council.Project{Root: env.Dir}, env: env, registry: registry}
	r.readConfig(config.Root)
	r.readRoster(roster.Root)
	if err := errors.Join(config.Err(), roster.Err()); err != nil {
		return nil, redactor.Error(err)
	}
	return r.Project, nil
}

// refuseSecrets finds a secret wherever it stands, even under a key that is unknown.
func refuseSecrets(redactor *redact.Redactor, node yamlfile.Node) {
	var below []yamlfile.Node
	if node.IsMap() {
		below = node.Entries()
	} else if node.IsList() {
		below = node.Items()
	}
	words := make([]string, len(below))
	for i, child := range below {
		words[i] = child.Scalar()
	}
	// Judged together, so that a command's "--token", "value" is found too.
	masked, _ := redactor.Value(words).([]string)
	for i, child := range below {
		if masked[i] != words[i] {
			child.Fail("%s holds what looks like a secret: this file takes only references, such as env:NAME or keychain:account", child.Name)
		}
		refuseSecrets(redactor, child)
	}
}

func (r *councilReader) readConfig(root yamlfile.Node) {
	f := root.Fields("$schema", "schemaVersion", "enabled", "defaultWorkflow", "defaultAlias", "databasePath", "providers", "modelAliases", "agentRoutes",
		"agentExecutors", "mutationAgents", "cursor", "mcpServers", "sandbox", "approvals", "limits", "verify", "budget")
	r.config, r.Enabled = f, f.Get("enabled").Bool()
	readSchemaVersion(f)
	readDatabasePath(r.env, f.Get("databasePath"))
	f.Get("defaultWorkflow").Text() // The roster's is the one that counts.
	if limit := f.Get("budget"); limit.Present() {
		amount, err := budget.ParseCap(limit.Word())
		limit.Check(err)
		r.Budget = &amount
	}

	approvals := f.Get("approvals").Fields("mode", "requirePlan", "requireFinalCommit")
	approvals.Get("mode").OneOf("risk-tiered")
	r.RequirePlan, r.RequireFinalCommit = boolOr(approvals.Get("requirePlan"), true), boolOr(approvals.Get("requireFinalCommit"), true)

	limits := f.Get("limits").Fields("maxSteps", "maxAgentVisits", "maxRetriesPerNode", "maxToolCallsPerAgent", "runTimeoutMs")
	r.Limits = council.Limits{
		Steps: readBound(limits.Get("maxSteps"), 24, 100), Visits: readBound(limits.Get("maxAgentVisits"), 2, 10),
		Retries: intOr(limits.Get("maxRetriesPerNode"), 2, 0, 5), ToolCalls: intOr(limits.Get("maxToolCallsPerAgent"), 20, 0, 100),
		Time: milliseconds(limits.Get("runTimeoutMs"), time.Hour, 24*time.Hour),
	}
	r.readSandbox()
	r.readAliases()
	for _, node := range f.Get("mcpServers").Entries() {
		r.readServer(node)
	}
}

func (r *councilReader) sandboxFields() yamlfile.Fields {
	return r.config.Get("sandbox").Fields("provider", "image", "network", "allowHostMutations", "timeoutMs", "memoryMb", "cpus", "setup")
}

func (r *councilReader) allowsHost() bool { return r.sandboxFields().Get("allowHostMutations").Bool() }

func (r *councilReader) readSandbox() {
	f := r.sandboxFields()
	r.Sandbox = council.Sandbox{
		Provider: cmp.Or(f.Get("provider").OneOf(council.InDocker, council.NoCommands, council.OnHost), council.InDocker),
		Image:    cmp.Or(f.Get("image").Text(), "node:22-bookworm-slim"), Network: f.Get("network").OneOf("none", "approved") == "approved",
		Timeout:  milliseconds(f.Get("timeoutMs"), 10*time.Minute, time.Hour),
		MemoryMB: intOr(f.Get("memoryMb"), 2048, 128, 32768), CPUs: *cmp.Or(f.Get("cpus").Float(0.01, 32), new(2.0)),
	}
	if setup := f.Get("setup"); setup.Present() {
		if r.Sandbox.Setup = readCommand(setup); r.Sandbox.Provider == council.NoCommands {
			setup.Fail("the sandbox provider %s runs no command, and would ignore the setup", council.NoCommands)
		}
	}
	if !r.allowsHost() && r.Sandbox.Provider == council.OnHost {
		f.Get("provider").Fail("commands on the host have all your rights: set sandbox.allowHostMutations to true if you mean that")
	}
}

func readSchemaVersion(f yamlfile.Fields) {
	if version := f.Get("schemaVersion"); !version.Present() {
		version.Missing("schemaVersion is missing: it must be 1")
	} else if version.Word() != "1" {
		version.Want("1")
	}
}

// readBound reads a limit that ends the graph's cycles.
func readBound(node yamlfile.Node, usual, most int) int {
	if word := node.Scalar(); word == "0" || strings.HasPrefix(word, "-") {
		node.Fail("%s must be from 1 to %d: without it, the cycle from a failed check back to the implementer would be unbounded", node.Name, most)
		return usual
	}
	return intOr(node, usual, 1, most)
}

// intOr gives the usual value in place of a fault too, so that no other follows from it.
func intOr(node yamlfile.Node, usual, least, most int) int {
	if n := node.Int(least, most); n != 0 || least == 0 && node.Present() {
		return n
	}
	return usual
}

func boolOr(node yamlfile.Node, usual bool) bool { return node.Bool() || usual && !node.Present() }

func milliseconds(node yamlfile.Node, usual, most time.Duration) time.Duration {
	return time.Duration(intOr(node, int(usual.Milliseconds()), 1000, int(most.Milliseconds()))) * time.Millisecond
}

// needText reads a text that must be there.
func needText(f yamlfile.Fields, key string) string {
	node := f.Get(key)
	if f.IsMap() && (!node.Present() || node.IsBlank()) {
		node.Missing("%s is missing", key)
	}
	return node.Text()
}

// needItems reads a list that must hold something.
func needItems(f yamlfile.Fields, key string) []yamlfile.Node {
	node := f.Get(key)
	items := node.Items()
	if f.IsMap() && len(items) == 0 && (node.IsList() || !node.Present()) {
		node.Missing("%s needs at least one item", key)
	}
	return items
}

// refers reports whether id is among the known, and records a fault at node if it is not.
func refers[T any](node yamlfile.Node, what, id string, known map[string]T) bool {
	_, ok := known[id]
	if !ok {
		node.Fail("there is no %s %q: %s", what, id, spell.Hint(id, slices.Sorted(maps.Keys(known))))
	}
	return ok
}

func (r *councilReader) warn(file string, node yamlfile.Node, format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf("%s:%d: ", file, node.Line())+fmt.Sprintf(format, args...))
}
