package council

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/spell"
	"github.com/llm-kit-go/llm-kit/ports/secret"
)

// Tier is the risk that a gate stands before.
type Tier string

// The tiers.
const (
	PlanTier    Tier = "plan"
	NetworkTier Tier = "network"
	HostTier    Tier = "host-mutation"
	WriteTier   Tier = "write"
	CommitTier  Tier = "final-commit"
)

// ParseTiers reads a list such as "plan,write". Host and commit are short for their tiers.
func ParseTiers(list string) (tiers []Tier, err error) {
	names := map[string]Tier{"host": HostTier, "commit": CommitTier}
	for _, t := range []Tier{PlanTier, NetworkTier, HostTier, WriteTier, CommitTier} {
		names[string(t)] = t
	}
	for name := range strings.SplitSeq(list, ",") {
		name = strings.ToLower(strings.TrimSpace(name))
		if names[name] == "" {
			return nil, fmt.Errorf("there is no gate %q: %s", name, spell.Hint(name, slices.Sorted(maps.Keys(names))))
		}
		tiers = append(tiers, names[name])
	}
	return tiers, nil
}

// key names the nth asking of a tier's gate.
func (t Tier) key(n int) string {
	key := string(t)
	switch t {
	case NetworkTier:
		key = "external"
	case WriteTier:
		key = "mutation"
	}
	if n > 1 {
		key += "/" + strconv.Itoa(n)
	}
	return key
}

func approvalID(run, key string) string {
	return fmt.Sprintf("approval-%.10x", sha256.Sum256([]byte(run+"\x00"+key)))
}

// Grant approves some tiers in advance.
type Grant struct {
	Tiers []Tier `json:"tiers,omitempty"`
	By    string `json:"by,omitempty"`
}

// The stored forms of a gate's question and of an approval. The question holds only
// what the approval is bound to: its wording comes from the run's plan.
type (
	subject struct {
		Tree string `json:"tree,omitempty"`
	}
	consent struct {
		Note      string `json:"note,omitempty"`
		InAdvance bool   `json:"inAdvance,omitempty"`
	}
)

// consentSchema admits only a [consent], since any answer approves: one such as
// {"approved": false} must not be taken.
const consentSchema = `{"type":"object","anyOf":[` +
	`{"properties":{"note":{"type":"string"}},"additionalProperties":false},` +
	`{"properties":{"inAdvance":{"const":true}},"additionalProperties":false}]}`

func (c consent) decision(by string) durable.Decision {
	input, _ := json.Marshal(c) // It always encodes.
	return durable.Decision{Decision: interrupt.Decision{Action: interrupt.Answer, Input: input}, By: by}
}

// granted returns the decision that was made in advance on a tier, or nil.
func (s *session) granted(tier Tier) *durable.Decision {
	for _, g := range []Grant{s.Grant, s.pass.Grant} {
		if slices.Contains(g.Tiers, tier) {
			return new(consent{InAdvance: true}.decision(g.By))
		}
	}
	return nil
}

// ask returns nil once the gate is approved. A rejection has the engine cancel the run.
func (w *walk) ask(ctx context.Context, tier Tier, about subject) error {
	w.asked[tier]++
	key := tier.key(w.asked[tier])
	payload, _ := json.Marshal(about) // It always encodes.
	_, err := w.unit.Ask(ctx, durable.Question{
		Key: key, ID: approvalID(w.id, key), IfRejected: durable.Cancelled, Granted: w.granted(tier),
		Request: interrupt.Request{Kind: string(tier), RequestSchema: json.RawMessage(consentSchema), Payload: payload},
	})
	return err
}

// networkUses says what of the plan reaches beyond its models' own services. A config
// may have come with a clone, so a credential that it pairs with a host is among them.
func (p *Plan) networkUses() (uses []string) {
	for _, alias := range p.Aliases {
		usable, _ := alias.Usable(p.Policy.Limits)
		for _, c := range usable {
			if c.Provider != nil && c.Provider.exposure() != "" {
				uses = append(uses, plain(c.Provider.exposure()))
			}
		}
	}
	for _, s := range p.Policy.Servers {
		use := fmt.Sprintf("MCP server %s offers %s", s.Name, strings.Join(s.AllowedTools, ", "))
		if s.HTTP != nil {
			if use += " at " + hostOf(s.HTTP.URL); s.HTTP.AuthRef != (secret.Ref{}) {
				use += ", and gets your credential " + s.HTTP.AuthRef.String()
			}
		}
		uses = append(uses, plain(use+"."))
	}
	if p.Policy.Sandbox.Network && p.runsCommands() {
		uses = append(uses, "Any command of an agent may use the network.")
		if setup := p.Policy.Sandbox.Setup; len(setup) > 0 {
			uses = append(uses, "The setup may use the network: "+commandLine(setup))
		}
	}
	slices.Sort(uses)
	return slices.Compact(uses)
}

// hostUses says what of the plan runs outside the sandbox.
func (p *Plan) hostUses() (uses []string) {
	for id, member := range p.Agents {
		if x := member.Executor; x != nil && x.Command != "" {
			uses = append(uses, fmt.Sprintf("Agent %s runs the program %q as %s.", plain(id), x.Command, plain(x.Model)))
		} else if x != nil {
			uses = append(uses, fmt.Sprintf("Agent %s runs the coding CLI %s.", plain(id), plain(x.Model)))
		}
	}
	for _, s := range p.Policy.Servers {
		if s.Stdio != nil {
			use := []string{fmt.Sprintf("MCP server %s runs, in your checkout: %s", plain(s.Name), commandLine(append([]string{s.Stdio.Command}, s.Stdio.Args...)))}
			for _, name := range s.Stdio.Variables() {
				use = append(use, fmt.Sprintf("with your credential %s as %s", s.Stdio.EnvRefs[name], plain(name)))
			}
			uses = append(uses, strings.Join(use, ", "))
		}
	}
	if p.Policy.Sandbox.Provider == OnHost && p.runsCommands() {
		uses = append(uses, "Any command of an agent runs with no sandbox.")
		if setup := p.Policy.Sandbox.Setup; len(setup) > 0 {
			uses = append(uses, "The setup runs with no sandbox: "+commandLine(setup))
		}
		for _, argv := range p.Workflow.Verify {
			uses = append(uses, "A check runs with no sandbox: "+commandLine(argv))
		}
	}
	slices.Sort(uses)
	return uses
}

// describe words a gate for the person who decides it.
func (d *definition) describe(tier Tier) (title, detail string) {
	switch tier {
	case PlanTier:
		return "Start this plan?", "Goal: " + plain(d.ShownGoal) + "\n" + d.Text()
	case NetworkTier:
		return "Allow these connections?", strings.Join(d.networkUses(), "\n")
	case HostTier:
		return "Run these on this machine, with your rights?", strings.Join(d.hostUses(), "\n")
	default:
		writers := slices.DeleteFunc(slices.Clone(d.Workflow.Sequence), func(id string) bool { return !d.writes(id) })
		return "Let agents change the worktree?", fmt.Sprintf("%s may change files in %s. Your checkout stays as it is.", plain(strings.Join(writers, ", ")), d.Worktree.Dir)
	}
}

func (d *definition) describeCommit(run string, proof *Verification, change *Change) (title, detail string) {
	lines := []string{fmt.Sprintf("Tree %s, for the branch %s: %s.", change.Tree, branchOf(run), change.Summary)}
	for _, f := range change.Files {
		lines = append(lines, fmt.Sprintf("  %s %s", f.Status, plain(f.Path)))
	}
	for _, c := range proof.Checks {
		lines = append(lines, fmt.Sprintf("Check, %s: %s", ending(c.Outcome, c.ExitCode), commandLine(c.Command)))
	}
	if len(proof.Checks) == 0 {
		lines = append(lines, "NOT VERIFIED: the workflow has no verify commands.")
	}
	for _, flag := range change.Flags {
		lines = append(lines, "Look at this: "+plain(flag))
	}
	if change.Diff.Truncated {
		lines = append(lines, fmt.Sprintf("The diff is cut short. For all of it: git diff %s %s", d.Worktree.Base, change.Tree))
	}
	return "Commit this tree?", strings.Join(lines, "\n")
}

// ending says how a command ended.
func ending(outcome string, exitCode *int) string {
	if exitCode == nil {
		return strings.ReplaceAll(outcome, "_", " ")
	}
	return "exit code " + strconv.Itoa(*exitCode)
}

func branchOf(run string) string { return "agent-kit/" + run }
