-- Each window gets a count of its own, so that a clock that ran ahead blocks no key.
ALTER TABLE allowances DROP CONSTRAINT allowances_pkey, ADD PRIMARY KEY (key, measure, span);

-- It keeps 400 earlier counts, for a clock that is set back.
CREATE OR REPLACE FUNCTION draw(k text, m text, w bigint, whole bigint, low bigint, high bigint, OUT taken bigint, OUT rest bigint)
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO allowances AS a VALUES (k, m, w, 0) ON CONFLICT (key, measure, span) DO UPDATE
    SET drawn = a.drawn RETURNING whole - drawn INTO rest;
    IF rest = whole THEN
        DELETE FROM allowances WHERE key = k AND measure = m AND span <= (
            SELECT span FROM allowances WHERE key = k AND measure = m AND span < w ORDER BY span DESC OFFSET 400 LIMIT 1);
    END IF;
    taken := CASE WHEN rest < low THEN 0 ELSE least(rest, high) END;
    rest := rest - taken;
    UPDATE allowances SET drawn = drawn + taken WHERE key = k AND measure = m AND span = w;
END $$;

-- Once the clock is set back, uses lie in the future and would not run out. They then count from now.
ALTER FUNCTION admit RENAME TO take_use;
CREATE FUNCTION admit(m bytea, most_requests bigint, most_tokens bigint, wanted bigint) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1, hashtext(m::text));
    IF (SELECT swept FROM paces WHERE model = m) > clock_timestamp() - interval '55 s' THEN
        UPDATE uses SET at = least(at, clock_timestamp()) WHERE model = m;
        UPDATE paces SET swept = '-infinity' WHERE model = m;
    END IF;
    RETURN take_use(m, most_requests, most_tokens, wanted);
END $$;
