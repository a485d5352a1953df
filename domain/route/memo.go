package route

import "sync"

// memo keeps the first value that is made without error for each key.
type memo[T any] struct{ cells sync.Map }

type cell[T any] struct {
	sync.Mutex
	value T
	made  bool
}

func (m *memo[T]) get(key string, create func() (T, error)) (T, error) {
	found, ok := m.cells.Load(key)
	if !ok {
		found, _ = m.cells.LoadOrStore(key, &cell[T]{})
	}
	c, _ := found.(*cell[T])
	c.Lock()
	defer c.Unlock()
	if c.made {
		return c.value, nil
	}
	value, err := create()
	c.value, c.made = value, err == nil
	return value, err
}
