-- Every write of a run is one statement. So it costs one round trip, and a client
-- that stalls or is cut off never holds a lock.

-- Facts are in columns. Each *_run is a place in the list of runs, from 1.
CREATE TYPE facts AS (
    record_run int[], record_unit bytea[], record_key bytea[], record_phase int[], record_body bytea[],
    unit_run int[], unit_id bytea[], unit_state text[], unit_reason bytea[], unit_at timestamptz[],
    event_run int[], event_body bytea[],
    charge_run int[], charge_unit bytea[], charge_model bytea[], charge_at timestamptz[],
    charge_amounts bigint[], -- Eight for each charge, in the order of the table's columns.
    asked_run int[], asked_id bytea[], asked_unit bytea[], asked_question bytea[],
    closed_run int[], closed_id bytea[], closed_body bytea[],
    value_key bytea[], value_body bytea[],
    standing_run int[], standing_status text[], standing_reason bytea[], standing_cap bigint[]
);

-- The caller has locked the runs.
CREATE FUNCTION add_events(nos bigint[], places int[], bodies bytea[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO events
    SELECT r.no, r.events + row_number() OVER (PARTITION BY r.no ORDER BY e.n) - 1, e.body
    FROM unnest(places, bodies) WITH ORDINALITY e (place, body, n) JOIN runs r ON r.no = nos[e.place]
    WHERE r.no = ANY (nos);
    UPDATE runs SET events = events + e.n FROM (SELECT place, count(*) n FROM unnest(places) place GROUP BY 1) e
    WHERE no = nos[e.place] AND no = ANY (nos);
END $$;

CREATE FUNCTION add_facts(nos bigint[], f facts) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF f.record_run IS NOT NULL THEN
        INSERT INTO records (run, unit, key, phase, body)
        SELECT nos[place], unit, key, phase, body
        FROM (SELECT unnest(f.record_run) place, unnest(f.record_unit) unit, unnest(f.record_key) key,
                     unnest(f.record_phase) phase, unnest(f.record_body) body) r;
    END IF;
    IF f.unit_run IS NOT NULL THEN
        INSERT INTO units (run, id, state, reason, updated_at)
        SELECT nos[place], id, state, reason, at
        FROM unnest(f.unit_run, f.unit_id, f.unit_state, f.unit_reason, f.unit_at) u (place, id, state, reason, at)
        ON CONFLICT (run, id) DO UPDATE SET state = excluded.state, reason = excluded.reason, updated_at = excluded.updated_at;
    END IF;
    IF f.event_run IS NOT NULL THEN
        PERFORM add_events(nos, f.event_run, f.event_body);
    END IF;
    IF f.charge_run IS NOT NULL THEN
        WITH added AS (
            INSERT INTO charges
            SELECT nos[place], unit, model, at, a[8*n-7], a[8*n-6], a[8*n-5], a[8*n-4], a[8*n-3], a[8*n-2], a[8*n-1], a[8*n]
            FROM unnest(f.charge_run, f.charge_unit, f.charge_model, f.charge_at) WITH ORDINALITY c (place, unit, model, at, n),
                 (SELECT f.charge_amounts a) amounts
            RETURNING *)
        INSERT INTO totals AS t
        SELECT run, sum(reserved), sum(spent), sum(held), sum(input), sum(cache_read), sum(cache_write), sum(output), sum(reasoning)
        FROM added GROUP BY run ON CONFLICT (run) DO UPDATE SET
            reserved = t.reserved + excluded.reserved, spent = t.spent + excluded.spent, held = t.held + excluded.held,
            input = t.input + excluded.input, cache_read = t.cache_read + excluded.cache_read,
            cache_write = t.cache_write + excluded.cache_write, output = t.output + excluded.output,
            reasoning = t.reasoning + excluded.reasoning;
    END IF;
    IF f.asked_run IS NOT NULL THEN
        INSERT INTO interrupts (run, id, unit, question)
        SELECT nos[place], id, unit, question
        FROM unnest(f.asked_run, f.asked_id, f.asked_unit, f.asked_question) i (place, id, unit, question);
    END IF;
    FOR i IN 1 .. coalesce(cardinality(f.closed_run), 0) LOOP
        UPDATE interrupts SET resolution = f.closed_body[i]
        WHERE run = nos[f.closed_run[i]] AND id = f.closed_id[i] AND resolution IS NULL;
    END LOOP;
    IF f.value_key IS NOT NULL THEN
        -- In the order of their keys, so that two writers do not wait for each other.
        INSERT INTO kept SELECT * FROM unnest(f.value_key, f.value_body) v (key, body) WHERE body IS NOT NULL ORDER BY key
        ON CONFLICT (key) DO UPDATE SET body = excluded.body;
        DELETE FROM kept WHERE key = ANY (ARRAY(SELECT key FROM unnest(f.value_key, f.value_body) v (key, body) WHERE body IS NULL));
    END IF;
    FOR i IN 1 .. coalesce(cardinality(f.standing_run), 0) LOOP
        UPDATE runs SET status = f.standing_status[i], reason = f.standing_reason[i], cap = f.standing_cap[i]
        WHERE no = nos[f.standing_run[i]];
    END LOOP;
END $$;

-- It returns 0, or the place of a run whose epoch is stale.
CREATE FUNCTION append(token text, ids text[], epochs bigint[], f facts) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    nos bigint[] := array_fill(NULL::bigint, ARRAY[cardinality(ids)]);
    r record;
    place int;
BEGIN
    FOR r IN SELECT no, id, epoch, last_write FROM runs WHERE id = ANY (ids) ORDER BY id FOR UPDATE LOOP
        IF r.last_write = token THEN
            RETURN 0;
        END IF;
        FOREACH place IN ARRAY array_positions(ids, r.id) LOOP
            IF epochs[place] = r.epoch THEN
                nos[place] := r.no;
            END IF;
        END LOOP;
    END LOOP;
    place := array_position(nos, NULL);
    IF place IS NOT NULL THEN
        RETURN place;
    END IF;
    -- One run's mark stands for the whole batch.
    UPDATE runs SET last_write = token WHERE no = nos[1];
    PERFORM add_facts(nos, f);
    RETURN 0;
END $$;

CREATE FUNCTION create_run(token text, run_id text, run_kind text, body bytea, run_cap bigint, at timestamptz, lease interval, f facts)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    run_no bigint;
BEGIN
    INSERT INTO runs (id, kind, definition, cap, created_at, lease_until, last_write)
    VALUES (run_id, run_kind, body, run_cap, at, now() + lease, token) ON CONFLICT DO NOTHING RETURNING no INTO run_no;
    IF NOT FOUND THEN
        RETURN EXISTS (SELECT FROM runs WHERE id = run_id AND last_write = token);
    END IF;
    PERFORM add_facts(ARRAY[run_no], f);
    RETURN true;
END $$;

-- It returns NULL for an unknown run.
CREATE FUNCTION resolve(run_id text, interrupt bytea, body bytea, lines bytea[]) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    run_no bigint;
BEGIN
    SELECT no INTO run_no FROM runs WHERE id = run_id FOR UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    UPDATE interrupts SET resolution = body WHERE run = run_no AND id = interrupt AND resolution IS NULL;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    IF lines IS NOT NULL THEN
        PERFORM add_events(ARRAY[run_no], array_fill(1, ARRAY[cardinality(lines)]), lines);
    END IF;
    UPDATE orders SET sent = sent + 1 WHERE run = run_no;
    RETURN true;
END $$;

-- It returns NULL for a stale epoch. Shares of one run take turns here.
CREATE FUNCTION fund(share text, share_epoch bigint, low bigint, high bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    parent_no bigint := (SELECT parent FROM runs WHERE id = share);
    room bigint;
    granted bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(parent_no);
    SELECT cap - (SELECT coalesce(sum(greatest(funded, reserved + spent + held)), 0) FROM runs LEFT JOIN totals ON run = no
                  WHERE (no = parent_no OR parent = parent_no) AND id <> share)
    INTO room FROM runs WHERE no = parent_no;
    -- Beyond its need a share gets an eighth of the room at most, so that others get some too.
    UPDATE runs SET funded = greatest(funded, CASE WHEN room >= low THEN least(high, low + (room - low) / 8) END)
    WHERE id = share AND epoch = share_epoch RETURNING funded INTO granted;
    RETURN granted;
END $$;
