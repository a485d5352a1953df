package sqlite

import (
	"bytes"
	"compress/flate"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

// A pack is several bodies, each after its length, compressed as one. Neighbours
// in a journal say much the same, so together they shrink far more than apart.
// The column "packed" is the number of bodies in a row's pack, or one of these.
const (
	loose = 0
	// continued marks the further records of a unit's latest pack. Their rows stay,
	// so that their keys are still taken, and each holds a slice of the pack:
	// small rows fill a page, where one large row would leave much of it empty.
	continued = -1
)

// packLimit is the most bodies in a pack.
const packLimit = 256

// packable is a row of records or of events.
type packable struct {
	store.Record
	// no is a record's rowid, or an event's seq.
	no, packed int64
}

// pack compresses a unit's loose records, and the run's latest events. The pages
// that this frees are used again by the next ones.
func (w *writer) pack(run int64, unit string) error {
	return errors.Join(w.packRecords(run, unit), w.packEvents(run))
}

func (w *writer) packRecords(run int64, unit string) error {
	rows, err := w.packables(`SELECT rowid, packed, key, phase, body FROM records
		WHERE run = ? AND unit = ? AND packed = 0 ORDER BY rowid LIMIT ?`, run, unit, packLimit)
	if err != nil || len(rows) < 2 {
		return err
	}
	// Removed and put back, as SQLite merges half-empty pages only on a delete.
	for _, r := range rows {
		if err := w.exec(`DELETE FROM records WHERE rowid = ?`, r.no); err != nil {
			return err
		}
	}
	pack, packed := w.compress(rows), len(rows)
	for i, r := range rows {
		slice := pack[len(pack)*i/len(rows) : len(pack)*(i+1)/len(rows)]
		if err := w.exec(`INSERT INTO records (rowid, run, unit, key, phase, body, packed) VALUES (?, ?, ?, ?, ?, ?, ?)`,
			r.no, run, unit, r.Key, int64(r.Phase), slice, packed); err != nil {
			return err
		}
		packed = continued
	}
	return nil
}

// packEvents files a pack under the seq of its last event.
func (w *writer) packEvents(run int64) error {
	rows, err := w.packables(`SELECT seq, packed, '', 0, iif(packed, x'', body) FROM events WHERE run = ? ORDER BY seq DESC LIMIT ?`, run, packLimit)
	if i := slices.IndexFunc(rows, func(r packable) bool { return r.packed != loose }); i >= 0 {
		rows = rows[:i]
	}
	if err != nil || len(rows) < 2 {
		return err
	}
	slices.Reverse(rows)
	if err := w.exec(`DELETE FROM events WHERE run = ? AND seq >= ?`, run, rows[0].no); err != nil {
		return err
	}
	return w.exec(`INSERT INTO events VALUES (?, ?, ?, ?)`, run, rows[len(rows)-1].no, len(rows), w.compress(rows))
}

func (w *writer) packables(query string, args ...any) ([]packable, error) {
	stmt, err := w.prepared(query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.QueryContext(context.Background(), args...)
	if err != nil {
		return nil, err
	}
	return collect(rows, func(rows *sql.Rows, r *packable) error { return rows.Scan(&r.no, &r.packed, &r.Key, &r.Phase, &r.Body) })
}

// compress writes only to memory, so nothing in it can fail.
func (w *writer) compress(rows []packable) []byte {
	var b bytes.Buffer
	if w.compressor == nil {
		w.compressor, _ = flate.NewWriter(nil, flate.DefaultCompression)
	}
	w.compressor.Reset(&b)
	for _, r := range rows {
		_, _ = w.compressor.Write(binary.AppendUvarint(nil, uint64(len(r.Body))))
		_, _ = w.compressor.Write(r.Body)
	}
	_ = w.compressor.Close()
	return b.Bytes()
}

var errDamagedPack = errors.New("a compressed part of the journal is damaged")

// unpack returns the bodies that a row holds.
func unpack(body []byte, packed int64) ([][]byte, error) {
	if packed == loose {
		return [][]byte{body}, nil
	}
	data, err := io.ReadAll(flate.NewReader(bytes.NewReader(body)))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamagedPack, err)
	}
	var bodies [][]byte
	for len(data) > 0 {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return nil, errDamagedPack
		}
		end := n + int(size)
		bodies, data = append(bodies, data[n:end:end]), data[end:]
	}
	if int64(len(bodies)) != packed {
		return nil, errDamagedPack
	}
	return bodies, nil
}

// unpackRecords returns the records of rows that are in the order of their rowids.
func unpackRecords(rows []packable) ([]store.Record, error) {
	var records []store.Record
	for i, first := range rows {
		if first.packed > 0 {
			if err := spread(rows[i:]); err != nil {
				return nil, err
			}
		}
		if rows[i].packed != loose {
			return nil, errDamagedPack
		}
		records = append(records, rows[i].Record)
	}
	return records, nil
}

// spread gives back their bodies to the records of the pack that starts at rows[0].
func spread(rows []packable) error {
	var members []*packable
	var pack []byte
	for i := 0; i < len(rows) && int64(len(members)) < rows[0].packed; i++ {
		if rows[i].Unit == rows[0].Unit {
			members, pack = append(members, &rows[i]), append(pack, rows[i].Body...)
		}
	}
	bodies, err := unpack(pack, int64(len(members)))
	for i, body := range bodies {
		members[i].Body, members[i].packed = body, loose
	}
	return err
}
