package route

import (
	"cmp"
	"context"
	"slices"
)

// The dispositions that only a survey gives.
const (
	Usable   Disposition = "usable"
	Excluded Disposition = "excluded" // The caller ruled it out.
)

// Survey asks which of some models could serve now.
type Survey struct {
	Models  []Entry
	Exclude []string
	Consent Consent
	Needs   Requirements
	// Unfit, if set, returns why the caller could not use an entry, or nil.
	Unfit func(Entry) *Skip
	Checkup
}

// Standing is what a survey found about one model.
type Standing struct {
	Entry Entry
	// Index is its place in the survey's list.
	Index int
	// Skip has the disposition, which may be [Usable].
	Skip
	Classified
	// Health is zero for a model that was ruled out before any check.
	Health Health
}

// Survey returns the standing of each model, in the order in which a call would try them.
// It calls none of them, and contacts no service that is ruled out.
func (r *Router) Survey(ctx context.Context, s Survey) []Standing {
	standings := make([]Standing, len(s.Models))
	var open []*Standing
	var entries []Entry
	for i, e := range InTurn(s.Models) {
		standing := &standings[i]
		standing.Entry, standing.Index = e, slices.IndexFunc(s.Models, func(other Entry) bool { return other.ID == e.ID })
		standing.Skip = r.screen(ctx, &s, standing)
		if standing.ID = e.ID; standing.Disposition == Usable {
			open, entries = append(open, standing), append(entries, e)
		}
	}
	for i, health := range r.Examine(ctx, s.Checkup, entries...) {
		if open[i].Health = health; health.Reach == NotReachable {
			open[i].Disposition, open[i].Detail = Unreachable, health.Detail
		}
	}
	return standings
}

func (r *Router) screen(ctx context.Context, s *Survey, standing *Standing) Skip {
	e := standing.Entry
	if slices.Contains(s.Exclude, e.ID) {
		return Skip{Disposition: Excluded, Detail: "the caller ruled it out"}
	}
	if e.Disabled {
		return Skip{Disposition: SwitchedOff, Detail: DisabledReason}
	}
	if s.Unfit != nil {
		if skip := s.Unfit(e); skip != nil {
			return *skip
		}
	}
	standing.Classified = r.Classify(ctx, e, s.Dir)
	if !standing.Unavailable && !s.Consent.Allows(standing.Class) {
		return *switchedOff(standing.Classified)
	}
	if s.Needs != nil {
		can, err := r.Capabilities(ctx, e)
		if err = cmp.Or(err, s.Needs.Check(can)); err != nil {
			return Skip{Disposition: Mismatch, Detail: err.Error(), Err: err}
		}
	}
	if skip, halted := r.halts.check(&e, true); halted {
		return skip
	}
	return Skip{Disposition: Usable}
}
