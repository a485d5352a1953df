package kit

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/rootfs"
	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
	"github.com/llm-kit-go/llm-kit/apps/kit/internal/yamlfile"
	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/protect"
)

// maxInstructions limits an agent's file, which goes into each of its prompts.
const maxInstructions = 256 << 10

// readInProject follows no link out of the project, or to a guarded file in it.
func readInProject(env Env, name string) ([]byte, error) {
	return rootfs.Open(env.Dir).Read(context.Background(), name)
}

func (r *councilReader) readRoster(root yamlfile.Node) {
	f := root.Fields("$schema", "schemaVersion", "id", "stack", "required", "defaultWorkflow", "principle", "agents", "workflows", "handoffRules")
	readSchemaVersion(f)
	f.Get("id").Text()
	f.Get("stack").Text()
	f.Get("required").Bool()
	if principle := f.Get("principle").Text(); principle != "" {
		r.Principles = []string{principle}
	}
	r.Principles = append(r.Principles, f.Get("handoffRules").Words()...)
	r.readAgents(f)

	// The agents' routes bear on a workflow's graph, so it is compiled last.
	places, working := map[string]yamlfile.Node{}, map[string]bool{}
	for _, node := range needItems(f, "workflows") {
		w := r.readWorkflow(node)
		if _, twice := places[w.ID]; twice {
			node.Fail("there are two workflows with the id %q", w.ID)
		}
		for _, id := range slices.Concat(w.Sequence, w.Council) {
			working[id] = true
		}
		places[w.ID], r.Workflows = node, append(r.Workflows, w)
	}
	if r.DefaultWorkflow = needText(f, "defaultWorkflow"); r.DefaultWorkflow != "" {
		refers(f.Get("defaultWorkflow"), "workflow", r.DefaultWorkflow, places)
	}
	r.route(working)
	for _, w := range r.Workflows {
		plan, faults := r.Compile(w)
		for _, fault := range faults {
			places[w.ID].Fail("workflow %q: %v", w.ID, fault)
		}
		if plan.Writes() && len(w.Verify) == 0 {
			r.warn(CouncilRoster, places[w.ID], "workflow %q changes files and has no verify commands, so only people check its work", w.ID)
		}
	}
}

func (r *councilReader) readAgents(roster yamlfile.Fields) {
	mutators := r.config.Get("mutationAgents")
	mutating := usualMutators
	if mutators.Present() {
		mutating = mutators.Words()
	}
	r.Agents = map[string]council.Agent{}
	var handoffs []yamlfile.Node
	for _, node := range needItems(roster, "agents") {
		f := node.Fields("id", "name", "file", "skills", "defaultFor", "handsOffTo")
		id := readID(f)
		if _, twice := r.Agents[id]; twice {
			node.Fail("there are two agents with the id %q", id)
		}
		f.Get("defaultFor").Words()
		handoffs = append(handoffs, f.Get("handsOffTo").Items()...)
		r.Agents[id] = council.Agent{
			Name: cmp.Or(f.Get("name").Text(), id), Skills: f.Get("skills").Words(),
			Instructions: r.readInstructions(f.Get("file")), Mutates: slices.Contains(mutating, id),
		}
	}
	r.readAgentIDs(handoffs)
	for _, item := range mutators.Items() {
		if _, known := r.Agents[item.Scalar()]; !known {
			r.warn(CouncilConfig, item, "mutationAgents names %q, which is not in the roster", item.Scalar())
		}
	}
}

func readID(f yamlfile.Fields) string {
	id := needText(f, "id")
	if id != "" {
		f.Get("id").Check(durable.CheckUnitID(id))
	}
	return id
}

func (r *councilReader) readInstructions(node yamlfile.Node) string {
	if !node.Present() {
		return ""
	}
	data, err := readInProject(r.env, node.Text())
	if err == nil {
		data, err = textfile.Read(bytes.NewReader(data), node.Text(), maxInstructions)
	}
	node.Check(err)
	return strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n"))
}

// readAgentIDs returns those of the ids that are in the roster.
func (r *councilReader) readAgentIDs(items []yamlfile.Node) (ids []string) {
	for _, item := range items {
		if refers(item, "agent", item.Text(), r.Agents) {
			ids = append(ids, item.Text())
		}
	}
	return ids
}

func (r *councilReader) readWorkflow(node yamlfile.Node) council.Workflow {
	f := node.Fields("id", "sequence", "council", "requiredOutputs", "triggers", "readOnly", "implementer", "verify", "protect", "editsTests")
	w := council.Workflow{
		ID: readID(f), Sequence: r.readAgentIDs(needItems(f, "sequence")), Council: r.readAgentIDs(f.Get("council").Items()),
		RequiredOutputs: f.Get("requiredOutputs").Words(), Triggers: f.Get("triggers").Words(), Protect: f.Get("protect").Words(),
	}
	w.EditsTests = f.Get("editsTests").Bool()
	w.ReadOnly = boolOr(f.Get("readOnly"), council.SoundsReadOnly(w.ID))
	if named := f.Get("implementer"); named.Present() && refers(named, "agent", named.Text(), r.Agents) {
		w.Implementer = named.Text()
	}
	for _, glob := range w.Protect {
		f.Get("protect").Check(protect.CheckGlob(glob))
	}
	// The project's checks are for changes. A workflow that makes none runs only its own.
	w.Verify = readChecks(r.config.Get("verify"))
	if own := f.Get("verify"); own.Present() || w.ReadOnly || !slices.ContainsFunc(w.Sequence, func(id string) bool { return r.Agents[id].Mutates }) {
		w.Verify = readChecks(own)
	}
	return w
}

func readChecks(node yamlfile.Node) (commands [][]string) {
	for _, item := range node.Items() {
		commands = append(commands, readCommand(item))
	}
	return commands
}
