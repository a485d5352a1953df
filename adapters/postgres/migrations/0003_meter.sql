CREATE TABLE access_keys (
    name                text COLLATE "C" PRIMARY KEY,
    hash                bytea  NOT NULL UNIQUE,
    groups              text[], -- Null for all.
    requests_per_minute bigint NOT NULL,
    tokens_per_minute   bigint NOT NULL,
    cap                 bigint NOT NULL,
    period              text   NOT NULL,
    created_at          timestamptz NOT NULL,
    revoked_at          timestamptz
);

CREATE TABLE allowances (
    key     text   NOT NULL,
    measure text   NOT NULL,
    span    bigint NOT NULL,
    drawn   bigint NOT NULL,
    PRIMARY KEY (key, measure)
);

-- The last batch that each front door committed.
CREATE TABLE batches (
    writer text PRIMARY KEY,
    seq    bigint NOT NULL
);

CREATE TABLE requests (
    at          timestamptz NOT NULL,
    key         text COLLATE "C" NOT NULL,
    asked_for   text   NOT NULL,
    model       text COLLATE "C" NOT NULL,
    status      int    NOT NULL,
    failure     text   NOT NULL,
    latency     bigint NOT NULL, -- Microseconds.
    input       bigint NOT NULL,
    cache_read  bigint NOT NULL,
    cache_write bigint NOT NULL,
    output      bigint NOT NULL,
    reasoning   bigint NOT NULL,
    spent       bigint NOT NULL,
    held        bigint NOT NULL
);
-- Rows arrive in order of time, so this index costs next to nothing.
CREATE INDEX ON requests USING brin (at);

CREATE FUNCTION draw(k text, m text, w bigint, whole bigint, low bigint, high bigint, OUT taken bigint, OUT rest bigint)
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO allowances AS a VALUES (k, m, w, 0) ON CONFLICT (key, measure) DO UPDATE
    SET drawn = CASE WHEN w > a.span THEN 0 ELSE a.drawn END, span = greatest(a.span, w) RETURNING whole - drawn INTO rest;
    taken := CASE WHEN rest < low THEN 0 ELSE least(rest, high) END;
    rest := rest - taken;
    UPDATE allowances SET drawn = drawn + taken WHERE key = k AND measure = m;
END $$;

-- The last minute's calls to models that have a rate limit. Losing it in a crash does no lasting harm.
CREATE UNLOGGED TABLE uses (
    no     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    model  bytea  NOT NULL,
    at     timestamptz NOT NULL,
    tokens bigint NOT NULL
);
CREATE INDEX ON uses (model, at);

-- It returns the number of the use, or 0 if there is no room for it yet.
CREATE FUNCTION admit(m bytea, most_requests bigint, most_tokens bigint, wanted bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    calls bigint;
    used bigint;
    use_no bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(1, hashtext(m::text));
    DELETE FROM uses WHERE model = m AND at <= now() - interval '1 minute';
    SELECT count(*), sum(tokens) INTO calls, used FROM uses WHERE model = m;
    IF calls > 0 AND (most_requests > 0 AND calls >= most_requests OR most_tokens > 0 AND used + wanted > most_tokens) THEN
        RETURN 0;
    END IF;
    INSERT INTO uses (model, at, tokens) VALUES (m, clock_timestamp(), wanted) RETURNING no INTO use_no;
    RETURN use_no;
END $$;
