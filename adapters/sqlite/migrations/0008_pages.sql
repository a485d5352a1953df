-- +goose Up
-- An index ends with the rowid, so each of these gives a page in order without a sort.
CREATE INDEX runs_by_kind ON runs (kind);
CREATE INDEX runs_by_status ON runs (status);
CREATE INDEX units_in_order ON units (run);

PRAGMA user_version = 8;
