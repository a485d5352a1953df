package durable

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// maxReason keeps a reason, at 12 bytes for each character, within an event's payload.
const maxReason = 1000

// Facts gathers what commits together with a step's result.
type Facts struct {
	store.Facts
	run    *Run
	unit   string
	source event.Source
	err    error
	last   bool
	later  bool
}

// Last says that the worker does nothing after this step but return. The step then
// commits together with the unit's new state, which saves a sync.
func (f *Facts) Last() { f.last = true }

func (r *Run) facts(unit string) *Facts {
	return &Facts{run: r, unit: unit, source: event.Source{Plugin: r.Kind}}
}

// about turns f to another unit.
func (f *Facts) about(unit string) *Facts {
	f.unit = unit
	return f
}

// From names the attempt's backend and model as the source of later events.
func (f *Facts) From(a *Attempt) *Facts {
	f.source.Adapter, f.source.Model = a.Kind, a.Model
	return f
}

// Emit adds an event about an attempt of the unit or, with 0, about the unit.
// An invalid event fails the commit.
func (f *Facts) Emit(attempt int, name string, payload map[string]any) {
	e := event.Event{
		Identity: event.Identity{RunID: f.run.ID, UnitID: f.unit},
		Name:     name, At: event.At(time.Now()), Source: f.source,
	}
	if attempt > 0 {
		e.Identity.AttemptID = strconv.Itoa(attempt)
	}
	if payload != nil {
		e.Payload, _ = f.run.engine.redactor.Value(payload).(map[string]any)
	}
	// Checked here, since in the store it would fail other runs' writes too.
	if err := e.Validate(); err != nil {
		f.err = cmp.Or(f.err, fmt.Errorf("record %.100s: %w", name, err))
	}
	f.Events = append(f.Events, e)
}

func (f *Facts) setState(state, reason string) {
	reason = canon.Cut(f.run.engine.redactor.String(reason), maxReason)
	f.Units = append(f.Units, store.Unit{ID: f.unit, State: state, Reason: reason, UpdatedAt: time.Now()})
	if IsFinal(state) {
		payload := map[string]any{"state": state}
		if reason != "" {
			payload["reason"] = reason
		}
		f.Emit(0, event.Terminal, payload)
	}
}
