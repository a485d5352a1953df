package postgres

import (
	"context"
	"time"
)

// If the database's clock is set back, a dead owner's lease lasts that much longer.
// A live owner renews its own by the new time, so cutting one short is harmless.

// shortenLeases cuts those that no owner can have been given, of the runs that also selects.
func (s *Store) shortenLeases(ctx context.Context, also string, args ...any) error {
	_, err := s.pool.Exec(ctx, `UPDATE runs SET lease_until = now() + $1::interval WHERE no = ANY (ARRAY(
		SELECT no FROM runs WHERE lease_until > now() + 2 * $1::interval `+also+` FOR UPDATE SKIP LOCKED))`, append([]any{LeaseTime}, args...)...)
	return err
}

// watchClock runs until the store is closed. It reads all runs only once, and then
// whenever the clock has gone back.
func (s *Store) watchClock() {
	tick := time.NewTicker(LeaseTime / 2)
	defer tick.Stop()
	for last := (time.Time{}); ; {
		select {
		case <-s.life.Done():
			return
		case <-tick.C:
		}
		ctx, cancel := context.WithTimeout(s.life, firstWait)
		var now time.Time
		err := s.pool.QueryRow(ctx, `SELECT now()`).Scan(&now)
		if err == nil && (last.IsZero() || now.Before(last)) {
			err = s.shortenLeases(ctx, "")
		}
		if cancel(); err == nil { // Otherwise the next round tries again.
			last = now
		}
	}
}
