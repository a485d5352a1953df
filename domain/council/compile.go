package council

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxGoal is the size of the longest goal, in bytes.
const maxGoal = 100_000

// NodeKind is what a node of the graph does.
type NodeKind string

// The kinds of node.
const (
	GateNode   NodeKind = "gate"    // Waits for a person.
	AgentNode  NodeKind = "agent"   // One agent takes a turn.
	VerifyNode NodeKind = "verify"  // The runner inspects the tree and runs the checks.
	ReviewNode NodeKind = "council" // Read-only agents review in parallel.
	CommitNode NodeKind = "commit"
)

// Node is one place in the graph. Each leads to the next, or along Back.
type Node struct {
	ID     string   `json:"id"`
	Kind   NodeKind `json:"kind"`
	Gate   Tier     `json:"gate,omitempty"`
	Agents []string `json:"agents,omitempty"`
	// Writes means that its agent may change files, and Judges that its agents give a verdict.
	Writes bool `json:"writes,omitempty"`
	Judges bool `json:"judges,omitempty"`
	// Back is the earlier node to which the work returns if it will not do.
	Back string `json:"back,omitempty"`
}

// Plan is a compiled workflow, with all of the project that it needs. A run keeps
// its plan and never reads the project again, so no edit can widen it. Its JSON
// form is a stored format.
type Plan struct {
	Goal     string   `json:"goal"`
	Workflow Workflow `json:"workflow"`
	// Why says how the workflow was chosen.
	Why     string           `json:"why"`
	Nodes   []Node           `json:"nodes"`
	Agents  map[string]Agent `json:"agents"`
	Aliases map[string]Alias `json:"aliases"`
	Policy  Policy           `json:"policy"`
}

// Plan picks a workflow for a goal, unless one is named, and compiles it.
func (p *Project) Plan(goal, workflow string) (*Plan, error) {
	goal = strings.TrimSpace(strings.ToValidUTF8(goal, "\uFFFD"))
	if goal == "" || len(goal) > maxGoal {
		return nil, fmt.Errorf("a goal is 1 to %d bytes, and this one is %d", maxGoal, len(goal))
	}
	w, why, err := p.choose(goal, workflow)
	if err != nil {
		return nil, err
	}
	plan, faults := p.Compile(w)
	if len(faults) > 0 {
		return nil, fmt.Errorf("workflow %q: %w", w.ID, errors.Join(faults...))
	}
	plan.Goal, plan.Why = goal, why
	return plan, nil
}

// Compile turns a workflow into a graph, and returns all that is wrong with it.
func (p *Project) Compile(w Workflow) (_ *Plan, faults []error) {
	plan := &Plan{Workflow: w, Agents: map[string]Agent{}, Aliases: map[string]Alias{}, Policy: p.Policy}
	plan.Policy.Servers = slices.DeleteFunc(slices.Clone(p.Servers), func(s Server) bool { return len(s.AllowedTools) == 0 })
	for _, id := range slices.Concat(w.Sequence, w.Council) {
		member, known := p.Agents[id]
		if !known {
			faults = append(faults, fmt.Errorf("there is no agent %q", id))
		}
		plan.Agents[id] = member
		if alias, known := p.Aliases[member.Alias]; known && member.Executor == nil {
			plan.Aliases[member.Alias] = alias
		}
	}
	plan.layOut()
	return plan, append(faults, plan.faults()...)
}

func (p *Plan) writes(agent string) bool { return !p.Workflow.ReadOnly && p.Agents[agent].Mutates }

// Writes reports whether any of the plan's agents may change files.
func (p *Plan) Writes() bool { return slices.ContainsFunc(p.Workflow.Sequence, p.writes) }

const verifyID = "verify"

func (p *Plan) layOut() {
	add := func(n Node) { p.Nodes = append(p.Nodes, n) }
	gate := func(tier Tier, needed bool) {
		if needed {
			add(Node{ID: "gate-" + string(tier), Kind: GateNode, Gate: tier})
		}
	}
	gate(PlanTier, p.Policy.RequirePlan)
	gate(NetworkTier, len(p.networkUses()) > 0)
	gate(HostTier, len(p.hostUses()) > 0)

	w := p.Workflow
	if !p.Writes() && len(w.Verify) > 0 { // First, so that all who read know the results.
		add(Node{ID: verifyID, Kind: VerifyNode})
	}
	implementer, first := "", slices.IndexFunc(w.Sequence, p.writes)
	for i, id := range w.Sequence {
		gate(WriteTier, i == first)
		n := Node{ID: "agent-" + strconv.Itoa(i+1), Kind: AgentNode, Agents: []string{id}, Writes: p.writes(id)}
		if !n.Writes {
			n.Back, n.Judges = implementer, implementer != ""
		} else if implementer == "" && id == cmp.Or(w.Implementer, id) {
			implementer = n.ID
		}
		if add(n); n.Writes && !slices.ContainsFunc(w.Sequence[i+1:], p.writes) {
			add(Node{ID: verifyID, Kind: VerifyNode, Back: implementer})
		}
	}
	if len(w.Council) > 0 {
		add(Node{ID: "council", Kind: ReviewNode, Agents: w.Council, Judges: true, Back: implementer})
	}
	if p.Writes() {
		// With no check and no person, nothing at all would have looked at the commit.
		gate(CommitTier, p.Policy.RequireFinalCommit || len(w.Verify) == 0)
		add(Node{ID: "commit", Kind: CommitNode, Back: verifyID})
	}
}

// isStep reports whether the node counts towards the limit on steps.
func (n *Node) isStep() bool { return n.Kind != GateNode && n.Kind != CommitNode }

func (p *Plan) faults() (faults []error) {
	fail := func(format string, args ...any) { faults = append(faults, fmt.Errorf(format, args...)) }
	w, limits := p.Workflow, p.Policy.Limits
	if limits.Steps < 1 || limits.Visits < 1 || limits.Time <= 0 {
		return []error{errors.New("its cycles would be unbounded: maxSteps, maxAgentVisits and runTimeoutMs must be at least 1")}
	}
	steps := 0
	for i := range p.Nodes {
		if p.Nodes[i].isStep() {
			steps++
		}
	}
	if steps > limits.Steps {
		fail("it takes %d steps even if nothing returns, and maxSteps is %d", steps, limits.Steps)
	}
	turns := map[string]int{}
	for _, id := range w.Sequence {
		if turns[id]++; turns[id] == limits.Visits+1 {
			fail("its sequence cycles back to %q more often than maxAgentVisits allows (%d)", id, limits.Visits)
		}
	}
	for i, id := range w.Council {
		if slices.Contains(w.Council[:i], id) {
			fail("its council has %q twice", id)
		}
	}
	if id := w.Implementer; id != "" && (turns[id] == 0 || !p.writes(id)) {
		fail("its implementer %q must be in its sequence and able to write there, or a failed check would return for ever", id)
	}
	if len(w.Verify) > 0 && p.Policy.Sandbox.Provider == NoCommands {
		fail("it has verify commands, and the sandbox provider %s runs none", NoCommands)
	}
	return faults
}

// runsCommands reports whether the plan needs a sandbox.
func (p *Plan) runsCommands() bool {
	ownLoop := func(id string) bool { return p.writes(id) && p.Agents[id].Executor == nil }
	return p.Policy.Sandbox.Provider != NoCommands &&
		(len(p.Workflow.Verify) > 0 || p.Writes() && len(p.Policy.Sandbox.Setup) > 0 || slices.ContainsFunc(p.Workflow.Sequence, ownLoop))
}

func (p *Plan) indexOf(node string) int {
	return slices.IndexFunc(p.Nodes, func(n Node) bool { return n.ID == node })
}
