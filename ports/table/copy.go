package table

import (
	"context"
	"errors"
	"io"
)

// Copy replaces what a sink holds with the rows of a source.
func Copy(ctx context.Context, to Sink, from Source) error {
	reader, err := from.Open(ctx, nil)
	if err != nil {
		return err
	}
	defer reader.Close()
	draft, err := to.Draft(ctx, reader.Columns())
	if err != nil {
		return err
	}
	defer draft.Close()
	for err == nil {
		var row Row
		if row, err = reader.Next(); err == nil {
			err = draft.Write(row.Cells)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if _, err := draft.Seal(); err != nil {
		return err
	}
	return draft.Commit()
}
