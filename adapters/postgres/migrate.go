package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings the schema up to date, wholly or not at all. Processes that start
// together take turns.
func (s *Store) migrate(ctx context.Context) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(0, 1)`); err != nil {
			return err
		}
		version, err := format(ctx, tx)
		if err != nil || version == len(files) {
			return err
		}
		if version > len(files) {
			return fmt.Errorf("a newer llm-kit wrote it (format %d, and this one reads up to %d), so it was left as it is: upgrade llm-kit",
				version, len(files))
		}
		for _, file := range files[version:] {
			script, err := migrations.ReadFile("migrations/" + file.Name())
			if err == nil {
				_, err = tx.Exec(ctx, string(script))
			}
			if err != nil {
				return fmt.Errorf("migration %s: %w", file.Name(), err)
			}
		}
		_, err = tx.Exec(ctx, `UPDATE llm_kit_format SET version = $1`, len(files))
		return err
	})
}

// format returns how many migrations the database has had. An empty one is marked as ours.
func format(ctx context.Context, tx pgx.Tx) (version int, err error) {
	var ours, used bool
	// Tables that came with an extension, as on many hosted databases, are no one's data.
	err = tx.QueryRow(ctx, `SELECT coalesce(bool_or(nspname = $1 AND relname = 'llm_kit_format'), false), count(*) > 0
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p') AND nspname !~ '^(pg_|information_schema$)'
		AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')`, Schema).Scan(&ours, &used)
	switch {
	case err != nil:
	case ours:
		err = tx.QueryRow(ctx, `SELECT version FROM llm_kit_format`).Scan(&version)
	case used:
		err = errors.New("it has tables and is not an llm-kit store, so it was left as it is: name an empty database")
	default:
		_, err = tx.Exec(ctx, `CREATE SCHEMA IF NOT EXISTS `+Schema+`; CREATE TABLE llm_kit_format AS SELECT 0 AS version`)
	}
	return version, err
}
