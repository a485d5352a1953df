package store

import (
	"context"

	"github.com/llm-kit-go/llm-kit/ports/money"
)

// Sharer is a store through which several machines work on one run. A share is a
// run of its own, with its own lease, that does a piece of its parent's work.
//
// A share is left out of Runs. Its Cancels are its parent's. Its charges count in
// its parent's Totals, where what it has reserved shows as held.
type Sharer interface {
	// AddShare stores a pending share of a run, with one unit, and queues it for the
	// workers. It reads ID, Kind and Definition of share, and is fenced as Append is.
	AddShare(ctx context.Context, parent string, epoch int64, share Run, unit Unit) error
	// Shares returns a run's shares that are queued or being worked on, and those
	// named in also, without their definitions.
	Shares(ctx context.Context, parent string, also ...string) ([]Share, error)
	// Fund raises what a share may spend in all to least or more, but not above most,
	// if its parent's cap has room for that. It returns the share's limit, raised or
	// not. What is left unspent returns to the parent when the share's lease ends.
	Fund(ctx context.Context, share string, epoch int64, least, most money.USD) (money.USD, error)
}

// Share is how a piece of a run stands.
type Share struct {
	ID string
	Standing
	// Due means that a worker has it, or will.
	Due bool
}

// Pacer is a store that counts the last minute's calls of all machines.
type Pacer interface {
	// Admit counts a call of so many tokens if the model's limits have room for it,
	// and returns its number, or else 0. A limit of zero is none. A call that is
	// larger than the whole limit goes alone.
	Admit(ctx context.Context, model string, mostRequests, mostTokens, tokens int64) (use int64, err error)
	// Correct replaces the tokens of a call that was admitted.
	Correct(ctx context.Context, use, tokens int64) error
}
