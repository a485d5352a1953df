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

-- How many of a run's units are in each state, so that to show a run reads none of them.
CREATE TABLE counts (
    run   INTEGER NOT NULL,
    state TEXT    NOT NULL,
    units INTEGER NOT NULL,
    PRIMARY KEY (run, state)
) STRICT, WITHOUT ROWID;
INSERT INTO counts SELECT run, state, count(*) FROM units GROUP BY run, state;

-- +goose StatementBegin
CREATE TRIGGER count_unit AFTER INSERT ON units BEGIN
    INSERT INTO counts VALUES (new.run, new.state, 1) ON CONFLICT DO UPDATE SET units = units + 1;
END;
CREATE TRIGGER recount_unit AFTER UPDATE ON units WHEN new.state != old.state BEGIN
    INSERT INTO counts VALUES (old.run, old.state, -1), (new.run, new.state, 1) ON CONFLICT DO UPDATE SET units = units + excluded.units;
END;
-- +goose StatementEnd

-- The first record of each pack. An index of all records would cost each commit another page.
CREATE INDEX packs ON records (run, unit) WHERE packed > 0;

-- It has a row while nothing has been deleted since the file was last written anew.
CREATE TABLE compacted (yes INTEGER NOT NULL) STRICT;

PRAGMA user_version = 10;
