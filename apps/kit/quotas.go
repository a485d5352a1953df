package kit

import (
	"encoding/json"
	"os"

	"github.com/llm-kit-go/llm-kit/domain/route"
)

// Quotas is the [route.Quotas] that all of a user's processes share. Each pool
// has a small file of its own, so that writers need no lock.
type Quotas struct{ Env Env }

func (q Quotas) path(pool string) string { return q.Env.stateFile("quotas", pool, ".json") }

// Get implements [route.Quotas].
func (q Quotas) Get(pool string) (halt route.Halt, ok bool) {
	data, err := os.ReadFile(q.path(pool))
	return halt, err == nil && json.Unmarshal(data, &halt) == nil
}

// Put implements [route.Quotas].
func (q Quotas) Put(pool string, halt route.Halt) { _ = q.Record(pool, halt) }

// Record is Put for a caller that must know whether it worked.
func (q Quotas) Record(pool string, halt route.Halt) error {
	data, err := json.Marshal(halt)
	if err != nil {
		return err
	}
	return writePrivate(q.path(pool), data)
}

// Forget ends a pool's halt, if it has one.
func (q Quotas) Forget(pool string) error {
	if err := os.Remove(q.path(pool)); !os.IsNotExist(err) {
		return err
	}
	return nil
}
