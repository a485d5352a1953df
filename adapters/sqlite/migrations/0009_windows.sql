-- +goose Up
-- Each window gets a count of its own, so that a clock that ran ahead blocks no key.
CREATE TABLE windows (
    key     TEXT    NOT NULL,
    measure TEXT    NOT NULL,
    span    INTEGER NOT NULL,
    drawn   INTEGER NOT NULL,
    PRIMARY KEY (key, measure, span)
) STRICT, WITHOUT ROWID;
INSERT INTO windows SELECT key, measure, span, drawn FROM allowances;
DROP TABLE allowances;
ALTER TABLE windows RENAME TO allowances;

PRAGMA user_version = 9;
