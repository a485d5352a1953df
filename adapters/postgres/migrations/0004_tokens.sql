CREATE TABLE tokens (
    name       text COLLATE "C" PRIMARY KEY,
    hash       bytea NOT NULL UNIQUE,
    scopes     text[],
    created_at timestamptz NOT NULL,
    revoked_at timestamptz
);
