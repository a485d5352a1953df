-- +goose Up
CREATE TABLE tokens (
    name       TEXT    NOT NULL PRIMARY KEY,
    hash       BLOB    NOT NULL UNIQUE,
    scopes     TEXT    NOT NULL, -- A JSON array.
    created_at INTEGER NOT NULL,
    revoked_at INTEGER
) STRICT;

-- The sum of each run's charges, so that to list a run of a million calls reads one row.
CREATE TABLE totals (
    run         INTEGER PRIMARY KEY,
    reserved    INTEGER NOT NULL,
    spent       INTEGER NOT NULL,
    held        INTEGER NOT NULL,
    input       INTEGER NOT NULL,
    cache_read  INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    reasoning   INTEGER NOT NULL
) STRICT;
INSERT INTO totals
SELECT run, sum(reserved), sum(spent), sum(held), sum(input), sum(cache_read), sum(cache_write), sum(output), sum(reasoning)
FROM charges GROUP BY run;
DROP INDEX charges_by_run;

-- +goose StatementBegin
CREATE TRIGGER add_to_totals AFTER INSERT ON charges BEGIN
    INSERT INTO totals
    VALUES (new.run, new.reserved, new.spent, new.held, new.input, new.cache_read, new.cache_write, new.output, new.reasoning)
    ON CONFLICT DO UPDATE SET
        reserved = reserved + new.reserved, spent = spent + new.spent, held = held + new.held,
        input = input + new.input, cache_read = cache_read + new.cache_read, cache_write = cache_write + new.cache_write,
        output = output + new.output, reasoning = reasoning + new.reasoning;
END;
-- +goose StatementEnd

PRAGMA user_version = 5;
