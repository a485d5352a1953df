-- The sums of each UTC day, so that a report reads no single charge or request.
CREATE TABLE days (
    served      boolean NOT NULL, -- The front door's requests, or else the charges of runs.
    start       timestamptz NOT NULL,
    key         text COLLATE "C" NOT NULL,
    model       bytea  NOT NULL,
    lane        int    NOT NULL, -- Spreads a sum over rows, or all workers' commits would queue for one.
    requests    bigint NOT NULL,
    failed      bigint NOT NULL,
    spent       bigint NOT NULL,
    held        bigint NOT NULL, -- What is reserved too.
    input       bigint NOT NULL,
    cache_read  bigint NOT NULL,
    cache_write bigint NOT NULL,
    output      bigint NOT NULL,
    reasoning   bigint NOT NULL,
    PRIMARY KEY (served, start, key, model, lane)
) WITH (fillfactor = 50);

-- Both add in the order of the key, so that two writers do not wait for each other.
CREATE FUNCTION add_charges_to_days() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO days AS d
    SELECT false, date_trunc('day', at, 'UTC'), '', model, pg_backend_pid() % 256, 0, 0, sum(spent), sum(held + reserved),
        sum(input), sum(cache_read), sum(cache_write), sum(output), sum(reasoning)
    FROM added GROUP BY 2, 4 ORDER BY 2, 4 ON CONFLICT ON CONSTRAINT days_pkey DO UPDATE SET
        spent = d.spent + excluded.spent, held = d.held + excluded.held,
        input = d.input + excluded.input, cache_read = d.cache_read + excluded.cache_read,
        cache_write = d.cache_write + excluded.cache_write, output = d.output + excluded.output,
        reasoning = d.reasoning + excluded.reasoning;
    RETURN NULL;
END $$;

CREATE FUNCTION add_requests_to_days() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO days AS d
    SELECT true, date_trunc('day', at, 'UTC'), key, convert_to(model, 'UTF8'), 0, count(*), sum((failure <> '')::int), sum(spent), sum(held),
        sum(input), sum(cache_read), sum(cache_write), sum(output), sum(reasoning)
    FROM added GROUP BY 2, 3, 4 ORDER BY 2, 3, 4 ON CONFLICT ON CONSTRAINT days_pkey DO UPDATE SET
        requests = d.requests + excluded.requests, failed = d.failed + excluded.failed,
        spent = d.spent + excluded.spent, held = d.held + excluded.held,
        input = d.input + excluded.input, cache_read = d.cache_read + excluded.cache_read,
        cache_write = d.cache_write + excluded.cache_write, output = d.output + excluded.output,
        reasoning = d.reasoning + excluded.reasoning;
    RETURN NULL;
END $$;

-- The triggers come first: they lock their tables, so no row slips past the sums below.
CREATE TRIGGER add_to_days AFTER INSERT ON charges REFERENCING NEW TABLE AS added EXECUTE FUNCTION add_charges_to_days();
CREATE TRIGGER add_to_days AFTER INSERT ON requests REFERENCING NEW TABLE AS added EXECUTE FUNCTION add_requests_to_days();

INSERT INTO days
SELECT false, date_trunc('day', at, 'UTC'), '', model, 0, 0, 0, sum(spent), sum(held + reserved),
    sum(input), sum(cache_read), sum(cache_write), sum(output), sum(reasoning)
FROM charges GROUP BY 2, 4;
INSERT INTO days
SELECT true, date_trunc('day', at, 'UTC'), key, convert_to(model, 'UTF8'), 0, count(*), sum((failure <> '')::int), sum(spent), sum(held),
    sum(input), sum(cache_read), sum(cache_write), sum(output), sum(reasoning)
FROM requests GROUP BY 2, 3, 4;
