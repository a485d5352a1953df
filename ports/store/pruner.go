package store

import "context"

// Pruner is a store from which runs can be removed.
type Pruner interface {
	// Delete removes a run, its shares and the values that are named, all or none.
	// Their charges stay in the spend of each day and model, and the id is free
	// again, for a run that gets none of this one's epochs. It is fenced as Append is,
	// and returns [ErrBusy] while a share has an owner. A run that is gone already is no error.
	Delete(ctx context.Context, run string, epoch int64, values Keys) error
	// Compact frees the space that deleted runs took, whichever process deleted
	// them. Other writers may have to wait for it, but none fails.
	Compact(ctx context.Context) error
}

// ValuePruner is a store from which values can be removed that belong to no run.
type ValuePruner interface {
	// ValueKeys returns the first keys that follow after in the order of their bytes, up to limit.
	ValueKeys(ctx context.Context, after string, limit int) ([]string, error)
	// DeleteValues removes values, all or none. Unless newest is the newest run of that
	// kind, or is "" and there is none, it returns [ErrBusy]. So a run that is created
	// meanwhile never sees a value go.
	DeleteValues(ctx context.Context, keys []string, kind, newest string) error
}

// Keys names values: each of Exact, and all whose keys start with one of Prefixes.
// A prefix ends in an ASCII character.
type Keys struct {
	Exact, Prefixes []string
}

// Spans returns the keys as ranges of bytes, each from[i] up to but without to[i].
func (k Keys) Spans() (from, to [][]byte) {
	for _, key := range k.Exact {
		from, to = append(from, []byte(key)), append(to, []byte(key+"\x00"))
	}
	for _, prefix := range k.Prefixes {
		past := []byte(prefix)
		past[len(past)-1]++
		from, to = append(from, []byte(prefix)), append(to, past)
	}
	return from, to
}
