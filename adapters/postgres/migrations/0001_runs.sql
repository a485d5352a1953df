-- Money is nano-dollars. Text that users or models wrote is bytea, since a text
-- column refuses NUL and broken UTF-8.

CREATE TABLE runs (
    no          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id          text COLLATE "C" NOT NULL UNIQUE,
    parent      bigint, -- Set for a share.
    kind        text   NOT NULL,
    definition  bytea  NOT NULL,
    status      text   NOT NULL DEFAULT 'pending',
    reason      bytea  NOT NULL DEFAULT '',
    cap         bigint NOT NULL,
    created_at  timestamptz NOT NULL,
    epoch       bigint NOT NULL DEFAULT 1,
    lease_until timestamptz NOT NULL DEFAULT '-infinity',
    last_write  text   NOT NULL DEFAULT '', -- Tells a write that is sent again from a new one.
    events      bigint NOT NULL DEFAULT 0,
    funded      bigint NOT NULL DEFAULT 0   -- What a share's owner may spend of the parent's cap.
) WITH (fillfactor = 50);
CREATE INDEX ON runs (parent) WHERE parent IS NOT NULL;

CREATE TABLE units (
    no         bigint GENERATED ALWAYS AS IDENTITY,
    run        bigint NOT NULL,
    id         bytea  NOT NULL,
    state      text   NOT NULL,
    reason     bytea  NOT NULL,
    updated_at timestamptz NOT NULL,
    PRIMARY KEY (run, id)
);
CREATE INDEX ON units (run, no);

CREATE TABLE records (
    no    bigint GENERATED ALWAYS AS IDENTITY,
    run   bigint NOT NULL,
    phase int    NOT NULL,
    unit  bytea  NOT NULL,
    key   bytea  NOT NULL,
    body  bytea  NOT NULL,
    PRIMARY KEY (run, unit, key, phase)
);

-- A body is written before its seq is known, and gets it when it is read.
CREATE TABLE events (
    run  bigint NOT NULL,
    seq  bigint NOT NULL,
    body bytea  NOT NULL,
    PRIMARY KEY (run, seq)
);

CREATE TABLE charges (
    run         bigint NOT NULL,
    unit        bytea  NOT NULL,
    model       bytea  NOT NULL,
    at          timestamptz NOT NULL,
    reserved    bigint NOT NULL,
    spent       bigint NOT NULL,
    held        bigint NOT NULL,
    input       bigint NOT NULL,
    cache_read  bigint NOT NULL,
    cache_write bigint NOT NULL,
    output      bigint NOT NULL,
    reasoning   bigint NOT NULL
);
CREATE INDEX ON charges USING brin (at);

-- The sum of each run's own charges.
CREATE TABLE totals (
    run         bigint PRIMARY KEY,
    reserved    bigint NOT NULL,
    spent       bigint NOT NULL,
    held        bigint NOT NULL,
    input       bigint NOT NULL,
    cache_read  bigint NOT NULL,
    cache_write bigint NOT NULL,
    output      bigint NOT NULL,
    reasoning   bigint NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE cancels (
    no     bigint GENERATED ALWAYS AS IDENTITY,
    run    bigint NOT NULL,
    unit   bytea  NOT NULL,
    reason bytea  NOT NULL,
    PRIMARY KEY (run, no)
);

CREATE TABLE interrupts (
    no         bigint GENERATED ALWAYS AS IDENTITY,
    run        bigint NOT NULL,
    id         bytea  NOT NULL,
    unit       bytea  NOT NULL,
    question   bytea  NOT NULL,
    resolution bytea,
    PRIMARY KEY (run, id)
);
CREATE INDEX ON interrupts (no) WHERE resolution IS NULL;

CREATE TABLE kept (
    key  bytea PRIMARY KEY,
    body bytea NOT NULL
);

-- A run is due while sent is above done.
CREATE TABLE orders (
    run    bigint PRIMARY KEY,
    placed boolean NOT NULL,
    node   text,   -- Where a placed run stays.
    sent   bigint  NOT NULL DEFAULT 1,
    done   bigint  NOT NULL DEFAULT 0,
    ticket bigint, -- The one River job that may take it.
    turns  int     NOT NULL DEFAULT 0 -- Begun since a worker last came back.
);
CREATE INDEX ON orders (run) WHERE sent > done;
