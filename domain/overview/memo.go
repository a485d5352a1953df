package overview

import (
	"sync"
	"time"
)

// A memo starts afresh at this size, and at this age, since a run that was removed
// may have left its id to another.
const (
	memoSize = 100_000
	memoLife = 10 * time.Minute
)

// memo remembers what is dear to read and does not change, as pages ask for the
// same every second. Its zero value is empty, and it is safe for concurrent use.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
	ends   time.Time
}

func (m *memo[K, V]) get(key K, read func() (V, error)) (V, error) {
	m.mu.Lock()
	if len(m.values) >= memoSize || time.Now().After(m.ends) {
		m.values, m.ends = map[K]V{}, time.Now().Add(memoLife)
	}
	value, known := m.values[key]
	m.mu.Unlock()
	if known {
		return value, nil
	}
	value, err := read()
	if err == nil {
		m.mu.Lock()
		m.values[key] = value
		m.mu.Unlock()
	}
	return value, err
}
