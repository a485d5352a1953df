package durable

import (
	"fmt"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// Amend adds a result to a unit's journal from outside its work, and leaves its
// state alone. It serves for what happens after a unit has ended, such as tidying up.
func (r *Run) Amend(unit, key string, result any) error {
	body, err := Encode(result)
	if err != nil {
		return fmt.Errorf("record %s of %s: %w", key, unit, err)
	}
	f := r.facts(unit)
	f.Records = []store.Record{{Unit: unit, Key: key, Phase: store.Result, Body: body}}
	return r.commit(f)
}
