-- +goose Up
CREATE TABLE access_keys (
    name                TEXT    NOT NULL PRIMARY KEY,
    hash                BLOB    NOT NULL UNIQUE,
    groups              TEXT    NOT NULL, -- A JSON array, or null for all.
    requests_per_minute INTEGER NOT NULL,
    tokens_per_minute   INTEGER NOT NULL,
    cap                 INTEGER NOT NULL,
    period              TEXT    NOT NULL,
    created_at          INTEGER NOT NULL,
    revoked_at          INTEGER
) STRICT;

CREATE TABLE allowances (
    key     TEXT    NOT NULL,
    measure TEXT    NOT NULL,
    span    INTEGER NOT NULL,
    drawn   INTEGER NOT NULL,
    PRIMARY KEY (key, measure)
) STRICT;

-- The last batch that each front door committed.
CREATE TABLE batches (
    writer TEXT    NOT NULL PRIMARY KEY,
    seq    INTEGER NOT NULL
) STRICT;

-- It has no index: every request writes to it, and only a report reads it.
CREATE TABLE requests (
    at          INTEGER NOT NULL,
    key         TEXT    NOT NULL,
    asked_for   TEXT    NOT NULL,
    model       TEXT    NOT NULL,
    status      INTEGER NOT NULL,
    failure     TEXT    NOT NULL,
    latency     INTEGER NOT NULL,
    input       INTEGER NOT NULL,
    cache_read  INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    reasoning   INTEGER NOT NULL,
    spent       INTEGER NOT NULL,
    held        INTEGER NOT NULL
) STRICT;

PRAGMA user_version = 4;
