package event

import (
	"strconv"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/contracts/internal/shape"
)

// ValidateStream returns the first fault in a sequence of events, or nil.
func ValidateStream(events []Event) error {
	var s Stream
	for _, e := range events {
		if err := s.Add(e); err != nil {
			return err
		}
	}
	return nil
}

// Stream checks events one by one against those before them. Within a group,
// which is one plugin, run and unit:
//
//   - Seq rises.
//   - An attempt has one result, and an artifact one contract.
//   - An interrupt is requested once, and then closed at most once.
//   - Only extension events follow the terminal event.
//
// The zero value is an empty stream. It is not safe for concurrent use.
type Stream struct {
	length int
	groups map[groupKey]*group
}

type groupKey struct{ plugin, run, unit string }

type group struct {
	last  int64
	ended bool
	facts map[fact]bool
}

// A fact is something that may happen once in a group.
type fact struct{ kind, attempt, id string }

// Add validates e and takes it as the next event. A refused event leaves the
// stream as it was, and its fault's pointer starts with the event's index.
func (s *Stream) Add(e Event) error {
	err := e.Validate()
	if err != nil {
		return s.locate(err)
	}
	return s.add(e)
}

// add is Add for an event that is known to be valid.
func (s *Stream) add(e Event) error {
	key := groupKey{e.Source.Plugin, e.Identity.RunID, e.Identity.UnitID}
	g := s.groups[key]
	if g == nil {
		g = &group{last: -1}
	}
	if err := g.add(e); err != nil {
		return s.locate(err)
	}
	if s.groups == nil {
		s.groups = map[groupKey]*group{}
	}
	s.groups[key] = g
	s.length++
	return nil
}

func (s *Stream) locate(err error) error {
	fault := asError(err)
	fault.Pointer = "/" + strconv.Itoa(s.length) + fault.Pointer
	return fault
}

func (g *group) add(e Event) error {
	if e.Seq <= g.last {
		return canon.Errorf("/seq", "%d does not rise above %d, the one before it", e.Seq, g.last)
	}
	if g.ended && since(e.Name) != "" {
		return canon.Errorf("/event", "%s comes after the terminal event", e.Name)
	}
	switch attempt := e.Identity.AttemptID; e.Name {
	case Terminal:
		g.ended, g.facts = true, nil // No fact can matter again.
	case Result:
		if !g.first(fact{Result, attempt, ""}) {
			return canon.Errorf("/event", "attempt %q already has a result", attempt)
		}
	case Contract:
		if artifact := shape.Text(e.Payload["artifact"]); !g.first(fact{Contract, "", artifact}) {
			return canon.Errorf("/payload/artifact", "%q was already judged", artifact)
		}
	case Interrupt:
		id := shape.Text(e.Payload["interrupt_id"])
		request := fact{PhaseRequested, attempt, id}
		switch {
		case shape.Text(e.Payload["phase"]) == PhaseRequested:
			if !g.first(request) {
				return canon.Errorf("/payload/phase", "interrupt %q was already requested", id)
			}
		case !g.facts[request]:
			return canon.Errorf("/payload/phase", "interrupt %q was never requested", id)
		case !g.first(fact{"closed", attempt, id}):
			return canon.Errorf("/payload/phase", "interrupt %q is already closed", id)
		}
	}
	g.last = e.Seq
	return nil
}

// first records f, and reports whether it is new.
func (g *group) first(f fact) bool {
	if g.facts[f] {
		return false
	}
	if g.facts == nil {
		g.facts = map[fact]bool{}
	}
	g.facts[f] = true
	return true
}
