-- Neither dispatch nor a rate limit may cost more as its backlog grows.

-- A lane is a line of runs that the same workers can take.
ALTER TABLE orders ADD share boolean NOT NULL DEFAULT false;
UPDATE orders SET share = true FROM runs WHERE no = run AND parent IS NOT NULL;
ALTER TABLE orders ADD lane text COLLATE "C" GENERATED ALWAYS AS (
    CASE WHEN share THEN 'shares' WHEN NOT placed THEN 'runs' WHEN node IS NULL THEN 'homeless' ELSE 'node ' || node END) STORED;
DROP INDEX orders_run_idx;
CREATE INDEX due_orders ON orders (lane, ticket, run) WHERE sent > done;

-- The sum of each model's uses. A crash empties both tables.
CREATE UNLOGGED TABLE paces (
    model  bytea PRIMARY KEY,
    calls  bigint NOT NULL,
    tokens bigint NOT NULL,
    swept  timestamptz NOT NULL -- Every use is later, so no search need pass over deleted ones.
) WITH (fillfactor = 10);
LOCK uses;
INSERT INTO paces SELECT model, count(*), sum(tokens), '-infinity' FROM uses GROUP BY model;

CREATE FUNCTION recount() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE paces SET tokens = tokens + new.tokens - old.tokens WHERE model = new.model;
    RETURN NULL;
END $$;
CREATE TRIGGER recount AFTER UPDATE ON uses FOR EACH ROW EXECUTE FUNCTION recount();

-- It locks uses before their sum, as a correction does.
CREATE OR REPLACE FUNCTION admit(m bytea, most_requests bigint, most_tokens bigint, wanted bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    pace paces;
    cutoff timestamptz;
    old_calls bigint;
    old_tokens bigint;
    use_no bigint := 0;
BEGIN
    PERFORM pg_advisory_xact_lock(1, hashtext(m::text));
    SELECT * INTO pace FROM paces WHERE model = m;
    IF NOT FOUND THEN
        INSERT INTO paces VALUES (m, 0, 0, '-infinity') RETURNING * INTO pace;
    END IF;
    cutoff := greatest(pace.swept, clock_timestamp() - interval '1 minute');
    WITH gone AS (DELETE FROM uses WHERE model = m AND at > pace.swept AND at <= cutoff RETURNING tokens)
    SELECT count(*), coalesce(sum(tokens), 0) INTO old_calls, old_tokens FROM gone;
    SELECT calls - old_calls, tokens - old_tokens INTO pace.calls, pace.tokens FROM paces WHERE model = m FOR UPDATE;
    IF pace.calls = 0 OR (most_requests <= 0 OR pace.calls < most_requests) AND (most_tokens <= 0 OR pace.tokens + wanted <= most_tokens) THEN
        -- After the cutoff, even if the clock was set back.
        INSERT INTO uses (model, at, tokens) VALUES (m, greatest(clock_timestamp(), cutoff + interval '1 ms'), wanted) RETURNING no INTO use_no;
        pace.calls := pace.calls + 1;
        pace.tokens := pace.tokens + wanted;
    END IF;
    UPDATE paces SET calls = pace.calls, tokens = pace.tokens, swept = cutoff WHERE model = m;
    RETURN use_no;
END $$;
