package council

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/domain/schema"
)

// The verdicts of a reviewer.
const (
	approves = "approve"
	objects  = "object"
)

// How many characters a prompt holds of earlier results, and of the diff.
const (
	earlierRoom = 80_000
	diffRoom    = 60_000
)

// Answer is what an agent returns. Its JSON form is a stored format.
type Answer struct {
	Summary   string   `json:"summary"`
	Decision  string   `json:"decision"`
	Risk      string   `json:"risk"`
	Artifacts []string `json:"artifacts,omitempty"`
	// Verification is the agent's own claim, and proves nothing.
	Verification []string `json:"verification,omitempty"`
	// RequestedHandoff is recorded, and never followed.
	RequestedHandoff string `json:"requestedHandoff,omitempty"`
	// Verdict is a reviewer's: approve or object.
	Verdict string `json:"verdict,omitempty"`
}

// Result is an agent's answer at one step.
type Result struct {
	Agent string `json:"agentId"`
	Step  int    `json:"step"`
	Answer
}

// answerSchemas holds each schema that has been compiled, by its text.
var answerSchemas sync.Map

// answerSchema returns the schema of an [Answer]. A closed one has no optional
// parts, which the coding CLIs that enforce a schema refuse.
func answerSchema(judges, closed bool) *schema.Schema {
	const list = `{"type":"array","items":{"type":"string"}}`
	required, more := `"summary","decision","risk"`, `,"requestedHandoff":{"type":["string","null"]}`
	if closed {
		required, more = required+`,"artifacts","verification"`, ""
	}
	if judges {
		required, more = required+`,"verdict"`, more+`,"verdict":{"type":"string","enum":["`+approves+`","`+objects+`"]}`
	}
	text := fmt.Sprintf(`{"type":"object","required":[%s],"additionalProperties":%t,"properties":{"summary":{"type":"string","minLength":1},`+
		`"decision":{"type":"string"},"risk":{"type":"string"},"artifacts":%s,"verification":%[3]s%s}}`, required, !closed, list, more)
	found, ok := answerSchemas.Load(text)
	if !ok {
		found, _ = schema.Compile([]byte(text)) // All four are valid, as a test shows.
		answerSchemas.Store(text, found)
	}
	compiled, _ := found.(*schema.Schema)
	return compiled
}

// role tells an agent who it is and what its turn is for.
func (w *walk) role(n *Node, id string) string {
	member := w.Agents[id]
	parts := []string{fmt.Sprintf("You are %s (agent %s), in a council that works on a software project. No one is there to ask.", member.Name, id)}
	if len(member.Skills) > 0 {
		parts = append(parts, "Your skills: "+strings.Join(member.Skills, ", ")+".")
	}
	if member.Instructions != "" {
		parts = append(parts, member.Instructions)
	}
	if len(w.Policy.Principles) > 0 {
		parts = append(parts, "The council's rules:\n- "+strings.Join(w.Policy.Principles, "\n- "))
	}
	duty := "Do your part by reading: change no file."
	if n.Writes {
		duty = "Do your part by changing the files. Do not commit. The runner checks a fresh copy, without the files that git ignores."
	} else if n.Judges {
		duty = `Review the work, and change no file. Give the verdict "object" only for what must be mended, and say exactly what that is.`
	}
	return strings.Join(append(parts, duty+" End with your result: what you did or found, what you decided, and the risk that remains."), "\n\n")
}

// prompt tells the agents of a node where the work stands.
func (w *walk) prompt(n *Node) string {
	var b strings.Builder
	section := func(title, text string) {
		if text != "" {
			b.WriteString("## " + title + "\n" + text + "\n\n")
		}
	}
	section("Goal", w.Goal)
	section("What the workflow must produce", strings.Join(w.Workflow.RequiredOutputs, "\n"))
	section("Earlier results", w.earlier())
	if !w.change.empty() {
		diff := canon.Cut(w.change.Diff.Text, diffRoom)
		if w.change.Diff.Truncated || len(diff) < len(w.change.Diff.Text) {
			diff += "\n[The rest is left out: read the files.]"
		}
		section("The changes so far: "+w.change.Summary, diff)
	}
	if w.proof != nil && (!w.Writes() || w.proved()) {
		var lines []string
		for _, c := range w.proof.Checks {
			lines = append(lines, commandLine(c.Command)+": "+ending(c.Outcome, c.ExitCode), c.Output())
		}
		section("The runner's checks", strings.Join(lines, "\n"))
	}
	if n.Writes {
		section("The work was sent back. Mend this", w.objection)
	}
	return strings.TrimSpace(b.String())
}

// earlier returns as many of the latest results as there is room for.
func (w *walk) earlier() string {
	var parts []string
	room := earlierRoom
	for i, r := range slices.Backward(w.results) {
		text := "### " + r.Agent + "\n" + r.Summary + "\nDecision: " + r.Decision + "\nRisk: " + r.Risk
		if room -= canon.Len(text); room < 0 && len(parts) > 0 {
			parts = append(parts, fmt.Sprintf("[%d before these are left out.]", i+1))
			break
		}
		parts = append(parts, text)
	}
	slices.Reverse(parts)
	return strings.Join(parts, "\n\n")
}
