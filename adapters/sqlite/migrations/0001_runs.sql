-- Times are microseconds since 1970 and money is nano-dollars.

-- +goose Up
CREATE TABLE runs (
    no         INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT    NOT NULL UNIQUE,
    kind       TEXT    NOT NULL,
    status     TEXT    NOT NULL,
    reason     TEXT    NOT NULL,
    cap        INTEGER NOT NULL,
    epoch      INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

-- Apart from runs, as SQLite rewrites a whole row to change one column.
CREATE TABLE definitions (
    run  INTEGER PRIMARY KEY,
    body BLOB NOT NULL
) STRICT;

CREATE TABLE units (
    run        INTEGER NOT NULL,
    id         TEXT    NOT NULL,
    state      TEXT    NOT NULL,
    reason     TEXT    NOT NULL,
    updated_at INTEGER NOT NULL,
    UNIQUE (run, id)
) STRICT;

-- Here and in events, a body may be a compressed pack of several: see pack.go.
CREATE TABLE records (
    run    INTEGER NOT NULL,
    unit   TEXT    NOT NULL,
    key    TEXT    NOT NULL,
    phase  INTEGER NOT NULL,
    packed INTEGER NOT NULL,
    body   BLOB    NOT NULL,
    UNIQUE (run, unit, key, phase)
) STRICT;

CREATE TABLE events (
    run    INTEGER NOT NULL,
    seq    INTEGER NOT NULL,
    packed INTEGER NOT NULL,
    body   BLOB    NOT NULL,
    PRIMARY KEY (run, seq)
) STRICT, WITHOUT ROWID;

CREATE TABLE charges (
    run         INTEGER NOT NULL,
    unit        TEXT    NOT NULL,
    model       TEXT    NOT NULL,
    at          INTEGER NOT NULL,
    reserved    INTEGER NOT NULL,
    spent       INTEGER NOT NULL,
    held        INTEGER NOT NULL,
    input       INTEGER NOT NULL,
    cache_read  INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    reasoning   INTEGER NOT NULL
) STRICT;
CREATE INDEX charges_by_run ON charges (run);

CREATE TABLE cancels (
    run    INTEGER NOT NULL,
    unit   TEXT    NOT NULL,
    reason TEXT    NOT NULL
) STRICT;
CREATE INDEX cancels_by_run ON cancels (run);

PRAGMA user_version = 1;
