-- +goose Up
CREATE TABLE interrupts (
    run        INTEGER NOT NULL,
    id         TEXT    NOT NULL,
    unit       TEXT    NOT NULL,
    question   BLOB    NOT NULL,
    resolution BLOB,
    UNIQUE (run, id)
) STRICT;
CREATE INDEX open_interrupts ON interrupts (run, id) WHERE resolution IS NULL;

PRAGMA user_version = 2;
