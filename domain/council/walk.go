package council

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/llm-kit-go/llm-kit/domain/agent"
	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/worksite"
)

// The first words of the keys in a run's journal. They are a stored format.
const (
	worktreeStep = "worktree"
	branchStep   = "branch"
	setupStep    = "setup"
	turnStep     = "turn"
	callStep     = "call"
	changeStep   = "change"
	guardStep    = "guard"
	undoStep     = "undo"
	verifyStep   = "verify"
	failureStep  = "failure"
	commitStep   = "commit"
)

// walk is one pass along the graph. It starts from the first node each time, and its
// fields come out the same, because all that they depend on is in the journal.
type walk struct {
	*session
	unit *durable.Unit

	// step numbers the run's steps. Steps and visits count towards the limits.
	step, steps int
	visits      map[string]int
	asked       map[Tier]int
	looks       int
	failures    int

	results []Result
	// objection is what the implementer is to mend.
	objection string
	// change is the worktree as it was last seen, and proof the last round of checks.
	change *Change
	proof  *Verification

	// These are opened when live work first needs them.
	entered bool
	site    *worksite.Site
	servers *agent.Servers
}

func newWalk(s *session, u *durable.Unit) *walk {
	return &walk{session: s, unit: u, visits: map[string]int{}, asked: map[Tier]int{}}
}

func (w *walk) close() (err error) {
	if w.site != nil {
		err = w.site.Close()
	}
	if w.servers != nil {
		err = errors.Join(err, w.servers.Close())
	}
	return err
}

func key(word string, no int) string { return word + "/" + strconv.Itoa(no) }

func (w *walk) toTheEnd(ctx context.Context) error {
	for at := 0; at < len(w.Nodes); at++ {
		select {
		case <-w.pass.Drain:
			return errDrained
		default:
		}
		back, err := w.visit(ctx, &w.Nodes[at])
		if err != nil {
			return err
		}
		if back != "" {
			at = w.indexOf(back) - 1
		}
	}
	return nil
}

// visit does a node's work, and returns the node to go back to, if any.
func (w *walk) visit(ctx context.Context, n *Node) (back string, err error) {
	switch n.Kind {
	case GateNode:
		return "", w.passGate(ctx, n.Gate)
	case CommitNode:
		if !w.proved() { // The final gate was left out, so no look may find the proved tree again.
			return n.Back, nil
		}
		if err := w.look(ctx); err != nil || !w.proved() {
			return n.Back, err
		}
		return "", w.commit(ctx)
	}
	if limit := w.Policy.Limits.Steps; w.steps >= limit {
		if err := w.fail(ctx, fmt.Sprintf("it took %d steps and is not done (maxSteps)", limit)); err != nil {
			return "", err
		}
	}
	w.step, w.steps = w.step+1, w.steps+1
	w.visits[n.ID]++
	work := w.convene
	if n.Kind == VerifyNode {
		work = w.verify
	}
	objection, err := work(ctx, n)
	switch {
	case err != nil || objection == "":
		return "", err
	case n.Back != "":
		return n.Back, w.sendBack(ctx, n.Back, objection)
	case n.Kind == VerifyNode: // No one here can mend it.
		return n.ID, w.fail(ctx, objection)
	}
	return "", nil // Where nothing is written, an objection is a finding.
}

func (w *walk) passGate(ctx context.Context, tier Tier) error {
	if tier == CommitTier {
		if !w.proved() || w.change.empty() {
			return nil // The next node makes no commit of it.
		}
		return w.ask(ctx, tier, subject{Tree: w.change.Tree})
	}
	if err := w.ask(ctx, tier, subject{}); err != nil || tier != WriteTier {
		return err
	}
	return w.openForWriting(ctx)
}

func (w *walk) sendBack(ctx context.Context, implementer, objection string) error {
	w.objection = objection
	if limit := w.Policy.Limits.Visits; w.visits[implementer] >= limit {
		who := w.Nodes[w.indexOf(implementer)].Agents[0]
		return w.fail(ctx, fmt.Sprintf("%s has had all %d of its visits (maxAgentVisits), and %s", who, limit, objection))
	}
	return nil
}

// fail ends the pass with a failure. If an earlier pass ended here, a person has
// since resumed the run, and it returns nil with the limits granted afresh.
func (w *walk) fail(ctx context.Context, reason string) error {
	w.failures++
	var stop error
	_, err := durable.Step(ctx, w.unit, key(failureStep, w.failures), func(_ context.Context, f *durable.Facts) (bool, error) {
		f.Later() // With the unit's state, so that a crash cannot pass for a resume.
		stop = failure(reason)
		return true, nil
	})
	w.steps = 0
	clear(w.visits)
	return errors.Join(stop, err)
}

// live reports whether a step has yet to be done.
func (w *walk) live(key string) bool { return !w.unit.Past().Done(key) }
