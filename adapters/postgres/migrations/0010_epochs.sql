-- Each run counts its epochs in a range of its own, so an owner of a deleted run cannot
-- write to a new one with its id. Older runs count from 1, below all of these.
CREATE SEQUENCE epochs START 16777217 INCREMENT 16777216;
ALTER TABLE runs ALTER epoch SET DEFAULT nextval('epochs');

-- Whether anyone has owned the run since its creator.
CREATE FUNCTION begun(epoch bigint) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT epoch % 16777216 > 1
$$;

DROP FUNCTION create_run;

-- It returns the epoch, 0 for a taken id, or -1 if an earlier try made the run and it has a new owner.
CREATE FUNCTION create_run(token text, run_id text, run_kind text, body bytea, run_cap bigint, at timestamptz, lease interval, f facts)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    made record;
BEGIN
    -- Whoever sweeps this kind's values finishes first, or sees the run.
    PERFORM pg_advisory_xact_lock_shared(2, hashtext(run_kind));
    IF EXISTS (SELECT FROM past_writes WHERE mark = token) THEN
        RETURN -1;
    END IF;
    INSERT INTO runs (id, kind, definition, cap, created_at, lease_until, last_write)
    VALUES (run_id, run_kind, body, run_cap, at, clock_timestamp() + lease, token)
    ON CONFLICT DO NOTHING RETURNING no, epoch INTO made;
    IF NOT FOUND THEN
        RETURN coalesce((SELECT epoch FROM runs WHERE id = run_id AND last_write = token), 0);
    END IF;
    PERFORM add_facts(ARRAY[made.no], f);
    RETURN made.epoch;
END $$;

-- A write calls this when it changes something. If an earlier try did, this one fails and is undone.
CREATE FUNCTION remember(token text) RETURNS boolean LANGUAGE sql AS $$
    INSERT INTO past_writes (mark) VALUES (token) RETURNING true
$$;
