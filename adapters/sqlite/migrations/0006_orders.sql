-- +goose Up
-- The runs that were handed to workers. One is due while sent is above done.
CREATE TABLE orders (
    run    INTEGER PRIMARY KEY,
    placed INTEGER NOT NULL,
    node   TEXT,                       -- Where a placed run stays.
    sent   INTEGER NOT NULL DEFAULT 1,
    done   INTEGER NOT NULL DEFAULT 0,
    turns  INTEGER NOT NULL DEFAULT 0  -- Begun since a worker last came back.
) STRICT;
CREATE INDEX due_orders ON orders (run) WHERE sent > done;

PRAGMA user_version = 6;
