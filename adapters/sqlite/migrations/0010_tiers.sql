-- +goose Up
-- Bodies lie in order of arrival, and their keys in tiers: see tiers.go.
CREATE TABLE bodies (
    no   INTEGER PRIMARY KEY,
    body BLOB NOT NULL
) STRICT;
INSERT INTO bodies SELECT rowid, body FROM kept;

CREATE TABLE tiered (
    tier INTEGER NOT NULL,
    key  BLOB    NOT NULL,
    no   INTEGER NOT NULL,
    PRIMARY KEY (tier, key)
) STRICT, WITHOUT ROWID;
INSERT INTO tiered SELECT 3, key, rowid FROM kept ORDER BY key;
DROP TABLE kept;

-- +goose StatementBegin
CREATE TRIGGER remove_body AFTER DELETE ON tiered BEGIN
    DELETE FROM bodies WHERE no = old.no;
END;
-- +goose StatementEnd

PRAGMA user_version = 10;
