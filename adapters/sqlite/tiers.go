package sqlite

// Most keys of values are digests. In one large index each new key would land on a
// page of its own, and so cost a write of 4 KB to the log and another to the file.
// Instead a key enters a small tier, and sinks through larger ones together with its
// neighbours, which share the pages that they change.
//
// A write looks at tier 0 alone, so a key may be in several tiers. The one with the
// lowest number is the newest, and replaces the others as it reaches them.
const (
	// inAnyTier names the tiers one by one, so that a query can seek in each.
	inAnyTier = ` tier IN (0, 1, 2, 3) `
	lastTier  = 3
	// turnKeys is how many keys are written from one turn of sinking to the next.
	turnKeys = 4096
	// growthBits makes each tier but the last 16 times as large as the one before.
	growthBits = 4
)

func (w *writer) keep(key, body []byte) error {
	if err := w.exec(`DELETE FROM tiered WHERE tier = 0 AND key = ?`, key); err != nil {
		return err
	}
	no, err := w.insert(`INSERT INTO bodies (body) VALUES (?)`, body)
	if err != nil {
		return err
	}
	if err := w.exec(`INSERT INTO tiered VALUES (0, ?, ?)`, key, no); err != nil || no%turnKeys != 0 {
		return err
	}
	return w.sink(no / turnKeys)
}

// sink moves a slice of each tier to the next: all of tier 0, a 16th of tier 1 and a
// 256th of tier 2. The slices take turns, so each holds about turnKeys keys, and no
// commit waits for a whole tier to be merged.
func (w *writer) sink(turn int64) error {
	const slice = ` WHERE tier = ?1 AND key >= ?2 AND key < ?3`
	for tier := range lastTier {
		from, to := sliceOfKeys(turn, tier*growthBits)
		if err := w.exec(`DELETE FROM tiered WHERE tier = ?1 + 1 AND key IN (SELECT key FROM tiered`+slice+`)`, tier, from, to); err != nil {
			return err
		}
		// Without OR FAIL, even with OR REPLACE, SQLite would copy each page to a temporary
		// file, so as to be able to undo this statement alone.
		if err := w.exec(`UPDATE OR FAIL tiered SET tier = tier + 1`+slice, tier, from, to); err != nil {
			return err
		}
	}
	return nil
}

// dropReplaced removes the older copies of keys, which may otherwise wait for ever to be reached.
func (w *writer) dropReplaced() error {
	for tier := range lastTier {
		err := w.exec(`DELETE FROM tiered WHERE`+inAnyTier+`AND +tier > ?1 AND key IN (SELECT key FROM tiered WHERE tier = ?1)`, tier)
		if err != nil {
			return err
		}
	}
	return nil
}

// sliceOfKeys returns the range of keys whose first bits are the last bits of turn.
// The rare key past its end stays where it is, which does no harm.
func sliceOfKeys(turn int64, bits int) (from, to []byte) {
	first := byte(turn << (8 - bits))
	return []byte{first}, []byte{first | 0xff>>bits, 0xff, 0xff, 0xff}
}
