// Package durable runs work that survives a crash. A run holds a snapshot of
// its definition and some units. A unit's work is ordinary Go whose effects are
// steps with named keys, and a resume runs the same code with each finished step
// served from the journal.
package durable

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/domain/redact"
	"github.com/llm-kit-go/llm-kit/ports/money"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// The states of a unit that the engine knows. Any other is final, and means
// what the kind of run says it does.
const (
	Pending   = "pending"
	Running   = "running"
	Waiting   = "waiting"
	Cancelled = "cancelled"
)

// IsFinal reports whether a unit in this state will never run again.
func IsFinal(state string) bool { return state != Pending && state != Running && state != Waiting }

// Engine creates and resumes runs. Its runs share their commits. It
// is safe for concurrent use.
type Engine struct {
	store    store.Store
	redactor *redact.Redactor
	journals []*journal
	opened   atomic.Uint64
}

// New returns an engine on s. The redactor cleans every event and reason.
func New(s store.Store, redactor *redact.Redactor) *Engine {
	e := &Engine{store: s, redactor: redactor, journals: []*journal{{store: s}}}
	if e.CanShare() {
		// A database server can work on one commit while another is on its way.
		e.journals = append(e.journals, &journal{store: s})
	}
	return e
}

// newRun gives a run one journal for all its writes, so that it has one commit under way at most.
func (e *Engine) newRun() *Run {
	return &Run{engine: e, journal: e.journals[e.opened.Add(1)%uint64(len(e.journals))]}
}

// Store returns the engine's store, for reading.
func (e *Engine) Store() store.Reader { return e.store }

// Spec describes a new run.
type Spec struct {
	// ID is letters, digits, dots, dashes and underscores. Zero means a random one.
	ID string
	// Kind names the program that executes the run, and is its events' plugin.
	Kind       string
	Definition []byte
	// Cap limits the run's spend, or is [money.Unlimited].
	Cap money.USD
	// Units are the ids of the run's units, in the order that they start.
	Units []string
	// Created is the payload of the run's first event.
	Created map[string]any
	// Values are stored together with the run.
	Values []store.Value
}

// NewID returns a random id for a run.
func NewID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}

// CheckID says why id cannot name a run, if it cannot.
func CheckID(id string) error {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"
	if strings.Trim(id, allowed) != "" || strings.Trim(id, ".") == "" || len(id) > event.MaxIDLength {
		return fmt.Errorf("run id %q: use up to %d letters, digits, dots, dashes and underscores", id, event.MaxIDLength)
	}
	return nil
}

// CheckUnitID says why id cannot name a unit, if it cannot.
func CheckUnitID(id string) error {
	if id == "" || canon.Len(id) > event.MaxIDLength || strings.ContainsFunc(id, unicode.IsControl) {
		return fmt.Errorf("an id is 1 to %d characters, with no line breaks, tabs or other control characters", event.MaxIDLength)
	}
	return nil
}

// Create stores a run and returns it, owned by the caller, who must Close it.
func (e *Engine) Create(ctx context.Context, spec Spec) (*Run, error) {
	if spec.ID == "" {
		spec.ID = NewID()
	}
	if err := CheckID(spec.ID); err != nil {
		return nil, err
	}
	r := e.newRun()
	r.fresh, r.Run = true, store.Run{
		ID: spec.ID, Kind: spec.Kind, Definition: spec.Definition, CreatedAt: time.Now(),
		Standing: store.Standing{Status: store.Pending, Cap: spec.Cap},
	}
	first := r.facts("")
	first.Values = spec.Values
	first.Emit(0, spec.Kind+":run-created", spec.Created)
	for _, id := range spec.Units {
		first.Units = append(first.Units, store.Unit{ID: id, State: Pending, UpdatedAt: r.CreatedAt})
	}
	if first.err != nil {
		return nil, first.err
	}
	var err error
	if r.lease, err = e.store.Create(ctx, r.Run, first.Facts); err != nil {
		return nil, fmt.Errorf("run %s: %w", spec.ID, err)
	}
	r.index(first.Units)
	return r, nil
}

// Resume takes over a stored run, which the caller must Close. While another
// process owns the run it fails with [store.ErrBusy].
func (e *Engine) Resume(ctx context.Context, id string) (*Run, error) {
	lease, err := e.store.Claim(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", id, err)
	}
	r := e.newRun()
	r.lease = lease
	if err := r.load(ctx, id); err != nil {
		return nil, errors.Join(fmt.Errorf("run %s: %w", id, err), r.Close())
	}
	return r, nil
}
