// Package sqlite is the store for one machine: one file that several processes
// share, committed with a full sync.
package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	driver "modernc.org/sqlite"

	"github.com/llm-kit-go/llm-kit/ports/store"
)

const (
	// applicationID marks the file's header as ours: "LLMK".
	applicationID = 0x4c4c4d4b
	// schemaVersion is the user_version that the last migration sets.
	schemaVersion = 10
	// busyWait is how long to wait for another process's transaction.
	busyWait = 30 * time.Second
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is a [store.Store] in one SQLite file.
type Store struct {
	path    string
	readers *sql.DB
	writer  *writer
	lookups lookups
}

var _ store.Store = (*Store)(nil)

// Open opens the store at path, which it creates or migrates if need be. A file
// that is not ours, or that a newer llm-kit wrote, is refused untouched.
func Open(ctx context.Context, path string) (*Store, error) {
	s, err := open(ctx, path)
	if err != nil {
		return nil, explain(path, err)
	}
	return s, nil
}

func open(ctx context.Context, path string) (*Store, error) {
	// With POSIX locks, closing any handle on the file would drop ours. Other
	// systems have neither setting, and work without.
	_, _ = driver.OFDLocking(true)
	_, _ = driver.Fdatasync(true)

	path, err := claimFile(path)
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", dsn(path))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	s := &Store{path: path, readers: db}
	if err = s.migrate(ctx); err == nil {
		s.writer, err = newWriter(ctx, db, s.upkeepLock())
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// claimFile creates the file, private, or checks that it is ours. It reads the
// header itself, because SQLite changes some files just by opening them. The
// path it returns has no links, so that all processes take the same locks.
func claimFile(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	header, err := io.ReadAll(io.LimitReader(f, 100))
	if err := errors.Join(err, f.Close()); err != nil {
		return "", err
	}
	if len(header) > 0 {
		if !isOurs(header) {
			return "", errors.New("it is not an llm-kit store, so it was left as it is: name another file")
		}
		if err := checkVersion(int(binary.BigEndian.Uint32(header[60:]))); err != nil {
			return "", err
		}
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func checkVersion(version int) error {
	if version > schemaVersion {
		return fmt.Errorf("a newer llm-kit wrote it (format %d, and this one reads up to %d), so it was left as it is: upgrade llm-kit",
			version, schemaVersion)
	}
	return nil
}

func dsn(path string) string {
	settings := url.Values{
		"_txlock": {"immediate"},
		"_pragma": {
			fmt.Sprintf("busy_timeout(%d)", busyWait.Milliseconds()),
			"synchronous(FULL)",
			"fullfsync(ON)", // On macOS a plain fsync stops at the drive's cache.
		},
	}
	// A Windows path needs a slash before its drive letter.
	absolute := "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: absolute, RawQuery: settings.Encode()}).String()
}

// migrate brings the schema up to date. It works under a file lock, because
// SQLite fails concurrent first opens as locked instead of making them wait.
func (s *Store) migrate(ctx context.Context) error {
	if err := os.MkdirAll(s.lockDir(), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.lockDir(), "open"))
	wait, stop := context.WithTimeout(ctx, busyWait)
	defer stop()
	if _, err := lock.TryLockContext(wait, 2*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another process to finish opening it: %w", err)
	}
	defer lock.Close()

	var version int
	if err := s.readers.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if version >= schemaVersion {
		return checkVersion(version)
	}
	// The mark goes first: once there is a write-ahead log, changes reach the
	// header that claimFile reads only at a checkpoint.
	setup := fmt.Sprintf("PRAGMA application_id = %d; PRAGMA journal_mode = WAL", applicationID)
	if _, err := s.readers.ExecContext(ctx, setup); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	migrator, err := goose.NewProvider(goose.DialectSQLite3, s.readers, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = migrator.Up(ctx)
	return err
}

// Close closes the file. Leases stay with those who hold them.
func (s *Store) Close() error {
	return errors.Join(s.writer.close(), s.readers.Close())
}
