package council

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/llm-kit-go/llm-kit/domain/durable"
)

// convene has a node's agents take their turns, and returns their objections.
func (w *walk) convene(ctx context.Context, n *Node) (objection string, err error) {
	var objections []string
	for todo := n.Agents; ; w.step++ {
		turns, err := w.round(ctx, n, todo)
		if err != nil {
			return "", err
		}
		var failures []string
		todo = nil
		for _, t := range turns {
			if t.Failure != "" {
				todo, failures = append(todo, t.Agent), append(failures, t.Agent+" gave no result: "+t.Failure)
				continue
			}
			if w.results = append(w.results, t.Result); t.Verdict == objects {
				objections = append(objections, t.Agent+" objects: "+t.Summary+"\n"+t.Decision)
			}
		}
		if len(todo) == 0 {
			break
		}
		if err := w.fail(ctx, strings.Join(failures, "\n")); err != nil {
			return "", err
		}
	}
	if n.Writes {
		w.objection = ""
	}
	return strings.Join(objections, "\n\n"), nil
}

// round has some of a node's agents work at once.
func (w *walk) round(ctx context.Context, n *Node, ids []string) ([]turn, error) {
	// Our own tools hold a reader to reading. A coding CLI's word for it is not enough.
	onHost := slices.ContainsFunc(ids, func(id string) bool { return w.Agents[id].Executor != nil })
	guard := onHost && !n.Writes
	if guard {
		if err := w.look(ctx); err != nil {
			return nil, err
		}
	}
	turns, errs := make([]turn, len(ids)), make([]error, len(ids))
	all := func() {
		var working sync.WaitGroup
		for i := 1; i < len(ids); i++ {
			working.Go(func() { turns[i], errs[i] = w.consult(ctx, n, ids[i]) })
		}
		turns[0], errs[0] = w.consult(ctx, n, ids[0])
		working.Wait()
	}
	var err error
	if !slices.ContainsFunc(ids, func(id string) bool { return w.live(w.agentKey(turnStep, id)) }) {
		all()
	} else if err = w.prepare(ctx, n, onHost); err == nil && onHost {
		err = w.repo.Apart(ctx, w.Worktree, all)
	} else if err == nil {
		all()
	}
	switch err = cmp.Or(err, cmp.Or(errs...)); {
	case err != nil:
		return nil, err
	case guard:
		return turns, w.undoWrites(ctx, turns)
	case n.Writes:
		return turns, w.look(ctx)
	}
	return turns, nil
}

// prepare opens what a node's agents share.
func (w *walk) prepare(ctx context.Context, n *Node, onHost bool) (err error) {
	if n.Writes || onHost {
		_, err = w.workplace(ctx)
	} else {
		err = w.enter(ctx)
	}
	if err != nil {
		return err
	}
	return w.connectServers(ctx)
}

// undoWrites takes back what read-only agents changed, and fails their turns.
func (w *walk) undoWrites(ctx context.Context, turns []turn) error {
	left, err := durable.Step(ctx, w.unit, key(guardStep, w.step), func(ctx context.Context, _ *durable.Facts) (string, error) {
		return w.snapshot(ctx)
	})
	if err != nil || left == w.change.Tree {
		return err
	}
	for i := range turns {
		turns[i].Failure = fmt.Sprintf("files changed during a read-only step, and were put back (they are in tree %s)", left)
	}
	_, err = durable.Step(ctx, w.unit, key(undoStep, w.step), func(ctx context.Context, _ *durable.Facts) (bool, error) {
		if _, err := w.workplace(ctx); err != nil {
			return false, err
		}
		return true, w.repo.Restore(ctx, w.Worktree, w.change.Tree)
	})
	return err
}

// agentKey names one agent's part of the current step. [agentOf] reads it.
func (w *walk) agentKey(word, id string) string { return key(word, w.step) + "/" + url.PathEscape(id) }

func agentOf(key string) string {
	parts := strings.Split(key+"//", "/")
	id, _ := url.PathUnescape(parts[2]) // We escaped it.
	return id
}

// turn is how one agent's part of a step ended. Its JSON form is a stored format.
type turn struct {
	Result
	Failure string `json:"failure,omitempty"`
}

// miss is an end of an agent's work that is no result.
type miss struct {
	error
	// again means that the fault is the model's, so that asking again may help.
	again bool
}

// consult has one agent take its turn. One that may have written is not asked again.
func (w *walk) consult(ctx context.Context, n *Node, id string) (turn, error) {
	return durable.Step(ctx, w.unit, w.agentKey(turnStep, id), func(ctx context.Context, f *durable.Facts) (t turn, err error) {
		f.Later() // Its calls and tools are steps themselves.
		seat, err := w.seat(ctx, n, id)
		if err != nil {
			return t, err
		}
		started := map[string]any{"agent": id}
		if len(seat.skipped) > 0 {
			started["skipped"] = seat.skipped
		}
		if len(w.results) > 0 {
			started["from"] = w.results[len(w.results)-1].Agent
		}
		w.unit.Emit(agentStarted, started)

		prompt, reminder := w.prompt(n), ""
		for try := 0; ; try++ {
			t = turn{}
			err = seat.answer(ctx, key(w.agentKey(callStep, id), try), prompt+reminder, &t.Answer)
			t.Agent, t.Step = id, w.step
			missed, isMiss := errors.AsType[miss](err)
			if !isMiss {
				f.Emit(0, agentCompleted, map[string]any{"agent": id, "text": w.brief(t.Summary), "verdict": t.Verdict})
				return t, err
			}
			t.Failure = w.brief(missed.Error())
			w.unit.Emit(agentFailed, map[string]any{"agent": id, "text": t.Failure})
			if n.Writes || !missed.again || try == w.Policy.Limits.Retries {
				return t, nil
			}
			reminder = "\n\n## Your last reply\nIt was no usable result: " + t.Failure
		}
	})
}
