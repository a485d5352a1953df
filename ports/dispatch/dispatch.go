// Package dispatch is the port through which runs reach workers. It says only who
// should look at a run next. Who owns a run, and how it stands, is for the store to say.
package dispatch

import (
	"context"
	"log/slog"
)

// Sender queues runs for the workers of its store.
type Sender interface {
	// Send makes a run due, durably. It stays due until a worker that took it after
	// this call is done with it, whichever processes die meanwhile. A run that was
	// once sent also falls due with each resolution or cancel that is stored for it.
	// An unknown run is [store.ErrNoRun].
	Send(ctx context.Context, order Order) error
	// Sent reports whether a run was ever sent.
	Sent(ctx context.Context, run string) (bool, error)
}

// Order asks for a run to be worked on.
type Order struct {
	Run string
	// Placed means that the run needs what only some machines have. It goes to a
	// node that is able, and from then on to no other.
	Placed bool
	// Anew means that no node has anything of the run. Placed then replaces what an
	// earlier order said, and the run is no longer tied to the node that had it.
	Anew bool
}

// LookAtOnce is how many placed runs a dispatcher asks a node about in one round. The
// next round goes on from there, so runs that it cannot take cost it a bounded time.
const LookAtOnce = 50

// Dispatcher brings due runs to a node.
type Dispatcher interface {
	// Serve calls the node's Work for due runs that have no live owner, until ctx
	// ends. The node gets no more new placed runs than it can start. It outlasts an
	// outage of the store, and returns once every call has.
	Serve(ctx context.Context, node Node) error
}

// Node is a process that works on runs. All its fields are required.
type Node struct {
	// Name stands for its disk, so it must stay the same after a restart.
	Name string
	// Runs and Shares are how many of each it works on at once. They are counted
	// apart, since a run waits for its shares.
	Runs, Shares int
	// Able reports whether it has what a placed run needs.
	Able func(ctx context.Context, run string) bool
	// Work claims a run and works on it. Unless it is done, the run stays due.
	Work func(Ticket) (done bool)
	Log  *slog.Logger
}

// Ticket is one turn at a run.
type Ticket struct {
	Run string
	// Lost counts the turns just before this one from which no worker came back.
	Lost int
}
