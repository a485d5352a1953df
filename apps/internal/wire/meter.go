package wire

import (
	"errors"

	"github.com/llm-kit-go/llm-kit/ports/meter"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// meterOf gives the front door the store that runs have.
func meterOf(s store.Store) (meter.Store, error) {
	if m, ok := s.(meter.Store); ok {
		return m, nil
	}
	return nil, errors.New("this store keeps no keys or usage")
}
