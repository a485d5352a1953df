package durable

import (
	"context"
	"fmt"
	"slices"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Past is a unit's journal as it stood at one moment. Its zero value is empty.
type Past struct {
	records  map[recordKey][]byte
	attempts map[string][]*Attempt
	// numbered is the highest number of any attempt.
	numbered int
}

type recordKey struct {
	key   string
	phase store.Phase
}

// ReadPast reads the journal of a unit, whoever owns its run.
func ReadPast(ctx context.Context, s store.Reader, run, unit string) (Past, error) {
	records, err := s.Records(ctx, run, unit)
	if err != nil || len(records) == 0 {
		return Past{}, err
	}
	return PastOf(records)
}

// PastOf decodes a unit's journal, or the end of one.
func PastOf(records []store.Record) (Past, error) {
	attempts, err := Attempts(records)
	p := Past{records: make(map[recordKey][]byte, len(records)), attempts: make(map[string][]*Attempt, len(attempts))}
	for _, record := range records {
		p.records[recordKey{record.Key, record.Phase}] = record.Body
	}
	for i := range attempts {
		a := &attempts[i]
		p.attempts[a.Key], p.numbered = append(p.attempts[a.Key], a), max(p.numbered, a.No)
	}
	return p, err
}

// Result decodes what a [Step] or [Once] recorded, and reports whether it did.
func (p *Past) Result(key string, into any) (bool, error) {
	body, done := p.records[recordKey{key, store.Result}]
	if !done {
		return false, nil
	}
	if err := Decode(body, into); err != nil {
		return false, fmt.Errorf("record %s is damaged: %w", key, err)
	}
	return true, nil
}

// Done reports whether a [Step] or [Once] has its result.
func (p *Past) Done(key string) bool {
	_, done := p.records[recordKey{key, store.Result}]
	return done
}

// Begun reports whether the effect of a [Once] was started.
func (p *Past) Begun(key string) bool {
	_, begun := p.records[recordKey{key, store.Intent}]
	return begun
}

// Attempts returns the attempts of one call, in the order they began.
func (p *Past) Attempts(key string) []*Attempt { return p.attempts[key] }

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
