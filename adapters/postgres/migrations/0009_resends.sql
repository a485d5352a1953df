-- The writes that have committed, and may come again once their run's last_write has moved on.
CREATE TABLE past_writes (
    mark text PRIMARY KEY,
    at   timestamptz NOT NULL DEFAULT now()
);

DROP FUNCTION append;

-- It returns 0, or the place of a run whose epoch is stale.
CREATE FUNCTION append(token text, again boolean, ids text[], epochs bigint[], f facts) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    nos bigint[] := array_fill(NULL::bigint, ARRAY[cardinality(ids)]);
    r record;
    place int;
    written boolean := false;
BEGIN
    FOR r IN SELECT no, id, epoch, last_write FROM runs WHERE id = ANY (ids) ORDER BY id FOR UPDATE LOOP
        written := written OR r.last_write = token;
        FOREACH place IN ARRAY array_positions(ids, r.id) LOOP
            IF epochs[place] = r.epoch THEN
                nos[place] := r.no;
            END IF;
        END LOOP;
    END LOOP;
    IF NOT written AND NOT EXISTS (SELECT FROM past_writes WHERE mark = token) THEN
        place := array_position(nos, NULL);
        IF place IS NOT NULL THEN
            RETURN place;
        END IF;
        -- One run's mark stands for the whole batch.
        UPDATE runs SET last_write = token WHERE no = nos[1];
        PERFORM add_facts(nos, f);
    END IF;
    -- An earlier try may still be on its way, and arrive after the run's next write.
    IF again THEN
        INSERT INTO past_writes (mark) VALUES (token) ON CONFLICT DO NOTHING;
    END IF;
    RETURN 0;
END $$;
