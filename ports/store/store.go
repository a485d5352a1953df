// Package store is the port to durable state: runs, their units, and the
// journal, events and charges of each.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Store keeps runs. It is safe for concurrent use, by several processes too.
// What a method wrote before it returned nil survives a power cut.
type Store interface {
	Reader

	// Create stores a pending run together with its first facts, and returns
	// it claimed. It reads ID, Kind, Definition, Cap and CreatedAt of run. A
	// taken id is [ErrExists].
	Create(ctx context.Context, run Run, first Facts) (Lease, error)

	// Claim makes the caller the run's one owner, under the run's next epoch, so
	// an owner can tell that none came between. While another lives it returns [ErrBusy].
	Claim(ctx context.Context, run string) (Lease, error)

	// Append commits the whole batch, in order, or none of it. A write whose
	// epoch is not its run's latest fails it with a [*FencedError]. A record
	// that repeats an earlier one's unit, key and phase fails it too.
	Append(ctx context.Context, batch []Write) error

	// Cancel stores a request that the run's owner, now or later, must obey.
	// It needs no lease.
	Cancel(ctx context.Context, run string, cancel Cancel) error

	// Resolve closes an open interrupt and adds the events, together. It needs
	// no lease. If no such interrupt is open it writes nothing and reports false,
	// so of several resolutions exactly one stands.
	Resolve(ctx context.Context, run string, r Resolution, events ...event.Event) (closed bool, err error)
}

// Reader reads runs, whoever owns them. Run returns [ErrNoRun] for an unknown
// id, and the other methods return nothing.
type Reader interface {
	Run(ctx context.Context, id string) (Run, error)
	// Runs returns all runs, newest first and without their definitions.
	Runs(ctx context.Context) ([]Run, error)
	// Units returns a run's units in the order that they were first written.
	Units(ctx context.Context, run string) ([]Unit, error)
	// Records returns the journal of one unit, or with "" of all, oldest first.
	Records(ctx context.Context, run, unit string) ([]Record, error)
	// Events returns up to limit events as canonical JSON, starting at seq from.
	Events(ctx context.Context, run string, from int64, limit int) ([][]byte, error)
	// Totals sums a run's charges.
	Totals(ctx context.Context, run string) (Totals, error)
	// Cancels returns a run's cancel requests, oldest first.
	Cancels(ctx context.Context, run string) ([]Cancel, error)
	// Interrupts returns the interrupt with this id, or with "" all, oldest first.
	Interrupts(ctx context.Context, run, id string) ([]Interrupt, error)
	// OpenInterrupts names those that have no resolution, oldest first: the
	// run's, or with "" every run's.
	OpenInterrupts(ctx context.Context, run string) ([]InterruptRef, error)
	// Values returns the body under each key, or nil where there is none.
	Values(ctx context.Context, keys ...string) ([][]byte, error)
}

// The errors on which callers branch.
var (
	ErrNoRun  = errors.New("no such run")
	ErrExists = errors.New("a run with this id exists")
	ErrBusy   = errors.New("another process is running it")
)

// FencedError refuses a write from an owner that has been replaced.
type FencedError struct {
	Run   string
	Epoch int64
}

func (e *FencedError) Error() string {
	return fmt.Sprintf("run %s has been taken over by another process", e.Run)
}

// Lease is the ownership of a run. It ends with Release, or with its process.
type Lease struct {
	Epoch   int64
	Release func() error
	// Lost, if not nil, is closed once the lease has ended. On a store whose leases
	// run out, that may be because another process has taken the run.
	Lost <-chan struct{}
}

// Run is one execution of a definition.
type Run struct {
	ID string
	// Kind names the program that executes the run. It is its events' plugin.
	Kind string
	// Definition is all that a resume needs, in the kind's own format.
	Definition []byte
	Standing
	CreatedAt time.Time
	// Owned reports that a live process holds the lease.
	Owned bool
}

// Standing is the part of a run that its owner changes.
type Standing struct {
	Status Status
	// Reason says what a waiting run waits for.
	Reason string
	// Cap limits what the run may spend, or is [money.Unlimited].
	Cap money.USD
}

// Status is how far a run has come.
type Status string

// The statuses. A completed run has only final units, whatever their results.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Waiting   Status = "waiting"
	Completed Status = "completed"
)

// Write is what one owner commits at once.
type Write struct {
	Run   string
	Epoch int64
	Facts
}

// Facts are changes to one run that commit together.
type Facts struct {
	Records []Record
	// Units replace the units with the same ids, or are added.
	Units []Unit
	// Events get their Seq from the store, which counts from 0 within a run.
	Events  []event.Event
	Charges []Charge
	// Interrupts are opened. An id that the run has used fails the write.
	Interrupts []Interrupt
	// Resolutions close those interrupts that are still open, and leave the others.
	Resolutions []Resolution
	// Values replace those with the same keys, whichever run wrote them.
	Values []Value
	// Standing, if set, replaces the run's.
	Standing *Standing
	// Pack names a unit whose journal grows long. The store may take the time to
	// compress it, and the run's events. No reader can tell.
	Pack string
}

// Unit is an independent piece of a run, such as a job or a row.
type Unit struct {
	ID        string
	State     string
	Reason    string
	UpdatedAt time.Time
}

// Record is one entry in a unit's journal.
type Record struct {
	Unit, Key string
	Phase     Phase
	Body      []byte
}

// Value is a result that belongs to no run, so that any can use it.
type Value struct {
	// Key is up to 1024 bytes, which need not be text.
	Key string
	// Body is nil to remove the key.
	Body []byte
}

// Phase tells a step's two records apart. The values are a stored format.
type Phase int

// An Intent is written before a step's effect, and a Result after it.
const (
	Intent Phase = 1
	Result Phase = 2
)

// Charge is one entry in a run's budget. Its amounts are changes: to settle a
// call, take its reservation off and put its cost on.
type Charge struct {
	Unit, Model string
	At          time.Time
	Totals
}

// Totals is money by how certain it is, and the tokens that it bought.
type Totals struct {
	// Reserved is the worst case of calls in flight.
	Reserved money.USD
	// Spent is what is known to have been billed.
	Spent money.USD
	// Held is the worst case of ended calls whose cost is unknown.
	Held money.USD
	// Usage holds token counts only.
	Usage llm.Usage
}

// Plus returns the sum of two totals.
func (t Totals) Plus(o Totals) Totals {
	return Totals{Reserved: t.Reserved + o.Reserved, Spent: t.Spent + o.Spent, Held: t.Held + o.Held, Usage: t.Usage.Plus(o.Usage)}
}

// Interrupt is a unit's question to a person. Its bodies are in the engine's format.
type Interrupt struct {
	ID, Unit string
	Question []byte
	// Resolution is nil while the interrupt is open.
	Resolution []byte
}

// InterruptRef names an interrupt among those of all runs.
type InterruptRef struct {
	Run, ID string
}

// Resolution closes the interrupt with this ID. Its body is never empty.
type Resolution struct {
	ID   string
	Body []byte
}

// Cancel asks for one unit to be stopped or, with no Unit, for all.
type Cancel struct {
	Unit, Reason string
}
