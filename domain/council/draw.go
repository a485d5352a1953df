package council

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Text describes the plan to a person, with a line for each node.
func (p *Plan) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Workflow %s, because %s.\n", plain(p.Workflow.ID), plain(p.Why))
	for i := range p.Nodes {
		n := &p.Nodes[i]
		fmt.Fprintf(&b, "%2d. %s", i+1, p.label(n))
		if n.Back != "" {
			fmt.Fprintf(&b, " (%s: back to %d)", n.setback(), p.indexOf(n.Back)+1)
		}
		b.WriteByte('\n')
	}
	limits := p.Policy.Limits
	if fmt.Fprintf(&b, "At most %d steps", limits.Steps); p.Writes() {
		fmt.Fprintf(&b, ", and %d visits to the implementer.", limits.Visits)
	} else {
		b.WriteString(". No file is changed.")
	}
	return b.String()
}

// Mermaid draws the plan as a flowchart.
func (p *Plan) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	var before []string
	for i := range p.Nodes {
		n := &p.Nodes[i]
		labels, shape := []string{p.label(n)}, `["%s"]`
		switch n.Kind {
		case GateNode:
			shape = `{{"%s"}}`
		case ReviewNode:
			labels = p.eachMember(n, "reviews")
		}
		var ids []string
		for j, label := range labels {
			id := fmt.Sprintf("n%d_%d", i, j)
			ids = append(ids, id)
			fmt.Fprintf(&b, "  %s"+shape+"\n", id, mermaidText(label))
			for _, from := range before {
				fmt.Fprintf(&b, "  %s --> %s\n", from, id)
			}
			if n.Back != "" {
				fmt.Fprintf(&b, "  %s -. %s .-> n%d_0\n", id, n.setback(), p.indexOf(n.Back))
			}
		}
		before = ids
	}
	return b.String()
}

func (p *Plan) label(n *Node) string {
	switch {
	case n.Kind == GateNode:
		return "gate: " + string(n.Gate)
	case n.Kind == CommitNode:
		return "commit"
	case n.Kind == VerifyNode && len(p.Workflow.Verify) == 0:
		return "inspect the changes; no check is configured"
	case n.Kind == VerifyNode:
		var commands []string
		for _, argv := range p.Workflow.Verify {
			commands = append(commands, commandLine(argv))
		}
		return "verify: " + strings.Join(commands, "; ")
	case n.Kind == ReviewNode:
		return "in parallel: " + strings.Join(p.eachMember(n, "reviews"), "; ")
	case n.Writes:
		return p.eachMember(n, "writes")[0]
	case n.Judges:
		return p.eachMember(n, "reviews")[0]
	}
	return p.eachMember(n, "reads")[0]
}

func (p *Plan) eachMember(n *Node, verb string) (labels []string) {
	for _, id := range n.Agents {
		on := p.Agents[id].Alias
		if x := p.Agents[id].Executor; x != nil {
			on = x.Model
		}
		labels = append(labels, plain(id)+" "+verb+", on "+plain(on))
	}
	return labels
}

// setback names what sends the work back from a node.
func (n *Node) setback() string {
	switch n.Kind {
	case VerifyNode:
		return "on failure"
	case CommitNode:
		return "if the tree changed"
	}
	return "on objection"
}

// mermaidText writes as an entity whatever Mermaid, Markdown or HTML might read.
func mermaidText(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ,-./", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}

// plain quotes a name that would not show as it is on one line.
func plain(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}

// commandLine shows a command so that its words can be told apart.
func commandLine(argv []string) string {
	shown := slices.Clone(argv)
	for i, word := range shown {
		if word == "" || strings.ContainsAny(word, ` "';`) || plain(word) != word {
			shown[i] = strconv.Quote(word)
		}
	}
	return strings.Join(shown, " ")
}
