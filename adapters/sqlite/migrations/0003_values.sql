-- +goose Up
-- Keys are mostly digests, so each insert lands on another page of their index.
-- A rowid table keeps that index small, and the bodies in order of arrival.
CREATE TABLE kept (
    key  BLOB NOT NULL UNIQUE,
    body BLOB NOT NULL
) STRICT;

PRAGMA user_version = 3;
