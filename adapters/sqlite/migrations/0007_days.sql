-- +goose Up
-- The sums of each UTC day, so that a report reads no single charge or request.
CREATE TABLE days (
    served      INTEGER NOT NULL, -- 1 for the front door's requests, and 0 for the charges of runs.
    start       INTEGER NOT NULL,
    key         TEXT    NOT NULL,
    model       TEXT    NOT NULL,
    requests    INTEGER NOT NULL,
    failed      INTEGER NOT NULL,
    spent       INTEGER NOT NULL,
    held        INTEGER NOT NULL, -- What is reserved too.
    input       INTEGER NOT NULL,
    cache_read  INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    reasoning   INTEGER NOT NULL,
    PRIMARY KEY (served, start, key, model)
) STRICT, WITHOUT ROWID;

INSERT INTO days
SELECT 0, at - at % 86400000000, '', model, 0, 0, sum(spent), sum(held + reserved),
    sum(input), sum(cache_read), sum(cache_write), sum(output), sum(reasoning)
FROM charges GROUP BY 2, 4;
INSERT INTO days
SELECT 1, at - at % 86400000000, key, model, count(*), sum(failure != ''), sum(spent), sum(held),
    sum(input), sum(cache_read), sum(cache_write), sum(output), sum(reasoning)
FROM requests GROUP BY 2, 3, 4;

-- Requests have no trigger: they come in large batches, which usage.go sums first.
-- +goose StatementBegin
CREATE TRIGGER add_to_days AFTER INSERT ON charges BEGIN
    INSERT INTO days
    VALUES (0, new.at - new.at % 86400000000, '', new.model, 0, 0, new.spent, new.held + new.reserved,
        new.input, new.cache_read, new.cache_write, new.output, new.reasoning)
    ON CONFLICT DO UPDATE SET
        spent = spent + new.spent, held = held + new.held + new.reserved,
        input = input + new.input, cache_read = cache_read + new.cache_read, cache_write = cache_write + new.cache_write,
        output = output + new.output, reasoning = reasoning + new.reasoning;
END;
-- +goose StatementEnd

PRAGMA user_version = 7;
