package durable

import "slices"

// AllAttempts returns the attempts of all the unit's calls, in the order they began.
func (p *Past) AllAttempts() (all []Attempt) {
	for _, attempts := range p.attempts {
		for _, a := range attempts {
			all = append(all, *a)
		}
	}
	slices.SortFunc(all, func(a, b Attempt) int { return a.No - b.No })
	return all
}
