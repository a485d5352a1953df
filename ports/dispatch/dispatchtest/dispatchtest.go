// Package dispatchtest is the conformance suite that every dispatcher passes.
package dispatchtest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/dispatch"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Queue is a store with its dispatcher.
type Queue struct {
	store.Store
	dispatch.Sender
	dispatch.Dispatcher
}

// Run runs the suite. Open returns a queue on an empty database.
func Run(t *testing.T, open func(*testing.T) Queue) {
	for name, test := range map[string]func(*rig){
		"a run is due until a worker is done":     due,
		"a resolution wakes a run that was sent":  woken,
		"a run waits for its owner to leave":      owned,
		"a placed run stays with an able machine": placed,
		"a run that is placed anew may move":      anew,
		"a long queue is worked off":              queued,
		"a busy machine leaves placed runs":       spread,
	} {
		t.Run(name, func(t *testing.T) { test(&rig{t, open(t), make(chan turn)}) })
	}
}

type rig struct {
	*testing.T
	Queue
	turns chan turn
}

// turn is a call of Work, which returns what is sent on done.
type turn struct {
	node, run string
	done      chan bool
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) create(id string) store.Lease {
	lease, err := r.Create(r.Context(), store.Run{ID: id}, store.Facts{Interrupts: []store.Interrupt{{ID: "q"}}})
	r.ok(err)
	return lease
}

func (r *rig) send(id string, placed bool) {
	r.ok(r.create(id).Release())
	r.ok(r.Send(r.Context(), dispatch.Order{Run: id, Placed: placed}))
}

func (r *rig) serve(name string, able bool) (stop func()) {
	return r.serveSome(name, func(string) bool { return able })
}

// atOnce is how many runs a node works on.
const atOnce = 4

func (r *rig) serveSome(name string, able func(run string) bool) (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := r.Serve(ctx, dispatch.Node{
			Name: name, Runs: atOnce, Shares: 1, Log: slog.New(slog.DiscardHandler),
			Able: func(_ context.Context, run string) bool { return able(run) },
			Work: func(t dispatch.Ticket) bool {
				done := make(chan bool, 1)
				select {
				case r.turns <- turn{name, t.Run, done}:
					select {
					case finished := <-done:
						return finished
					case <-r.Context().Done():
						return false
					}
				case <-ctx.Done():
					return false
				}
			},
		}); err != nil {
			r.Error(err)
		}
	}()
	stop = func() { cancel(); <-ended }
	r.Cleanup(stop)
	return stop
}

// next fails unless the next turn is this node's at run r, and ends it after calling meanwhile.
func (r *rig) next(node string, done bool, meanwhile ...func()) {
	r.Helper()
	const run = "r"
	select {
	case t := <-r.turns:
		defer func() { t.done <- done }()
		if t.node != node || t.run != run {
			r.Fatalf("%s got %s, want %s to get %s", t.node, t.run, node, run)
		}
		for _, do := range meanwhile {
			do()
		}
	case <-time.After(time.Minute):
		r.Fatalf("%s never got %s", node, run)
	}
}

// quiet fails if a turn comes within several of any dispatcher's rounds.
func (r *rig) quiet() {
	r.Helper()
	select {
	case t := <-r.turns:
		t.done <- true
		r.Fatalf("%s got %s, which is not due there", t.node, t.run)
	case <-time.After(time.Second):
	}
}

func due(r *rig) {
	if err := r.Send(r.Context(), dispatch.Order{Run: "none"}); !errors.Is(err, store.ErrNoRun) {
		r.Errorf("Send of an unknown run = %v, want ErrNoRun", err)
	}
	r.send("r", false)
	r.serve("a", false)
	r.next("a", false)
	r.next("a", true, func() { r.ok(r.Send(r.Context(), dispatch.Order{Run: "r"})) })
	r.next("a", true)
	r.quiet()
}

func woken(r *rig) {
	r.ok(r.create("never-sent").Release())
	r.send("r", false)
	r.serve("a", false)
	r.next("a", true)
	for _, run := range []string{"never-sent", "r"} {
		_, err := r.Resolve(r.Context(), run, store.Resolution{ID: "q", Body: []byte("yes")})
		r.ok(err)
		if sent, err := r.Sent(r.Context(), run); err != nil || sent != (run == "r") {
			r.Errorf("Sent(%s) = %t, %v", run, sent, err)
		}
	}
	r.next("a", true)
	r.ok(r.Cancel(r.Context(), "r", store.Cancel{}))
	r.next("a", true)
	r.quiet()
}

func owned(r *rig) {
	lease := r.create("r")
	r.ok(r.Send(r.Context(), dispatch.Order{Run: "r"}))
	r.serve("a", false)
	r.quiet()
	r.ok(lease.Release())
	r.next("a", true)
}

func placed(r *rig) {
	r.send("r", true)
	r.serve("unable", false)
	r.quiet()
	stop := r.serve("first", true)
	r.next("first", false)
	stop()
	r.serve("second", true)
	r.quiet()
	r.serve("first", true)
	r.next("first", true)
}

func anew(r *rig) {
	r.send("r", true)
	stop := r.serve("first", true)
	r.next("first", false)
	stop()
	r.ok(r.Send(r.Context(), dispatch.Order{Run: "r", Placed: true, Anew: true}))
	stop = r.serve("second", true)
	r.next("second", false)
	stop()
	r.ok(r.Send(r.Context(), dispatch.Order{Run: "r", Anew: true}))
	r.serve("unable", false)
	r.next("unable", true)
}

// take returns the next turn, whichever it is.
func (r *rig) take() (t turn) {
	r.Helper()
	select {
	case t = <-r.turns:
	case <-time.After(time.Minute):
		r.Fatal("no turn came")
	}
	return t
}

func queued(r *rig) {
	const runs = 2*dispatch.LookAtOnce + 10
	for i := range runs {
		r.send(fmt.Sprint("elsewhere", i), true)
	}
	r.send("here", true)
	for i := range runs {
		r.send(fmt.Sprint("anywhere", i), false)
	}
	r.serveSome("a", func(run string) bool { return run == "here" })
	for seen := map[string]bool{}; len(seen) <= runs; {
		t := r.take()
		if t.done <- true; seen[t.run] || strings.HasPrefix(t.run, "elsewhere") {
			r.Fatalf("%s is not due here", t.run)
		}
		seen[t.run] = true
	}
}

func spread(r *rig) {
	for i := range 2 * atOnce {
		r.send(fmt.Sprint(i), true)
	}
	for _, node := range []string{"first", "second"} {
		r.serve(node, true)
		for range atOnce {
			if t := r.take(); t.node != node {
				r.Fatalf("%s got %s, want %s to", t.node, t.run, node)
			}
		}
	}
}
