package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
)

// longInput is the row at which a first walk stops to count the rest. To count is many
// times quicker than to walk, so an input past [MaxRows] is refused soon, and a usual one pays nothing.
const longInput = MaxRows / 8

var errTooManyRows = fmt.Errorf("it has more than the limit of %d rows: split it, and give each part a pipeline", MaxRows)

// checkLength reads the input anew, only to count its rows.
func (s *session) checkLength(ctx context.Context) error {
	reader, err := s.Input.Open(ctx, s.expected())
	if err != nil {
		return err
	}
	defer reader.Close()
	for range MaxRows + 1 {
		if _, err := reader.Next(); errors.Is(err, io.EOF) {
			return nil
		} else if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s: %w", s.Input, errTooManyRows)
}
