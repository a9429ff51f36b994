-- +goose Up
-- Each sandbox's newest snapshot. The wallet's balance is cheap to read in bulk, so it can be newer than the rest.
CREATE TABLE holdings (
    sandbox_id   uuid PRIMARY KEY,
    sol          numeric NOT NULL DEFAULT 0,
    sol_slot     bigint NOT NULL DEFAULT 0,
    -- Null until first read, like read_at.
    sol_read_at  timestamptz,

    slot         bigint NOT NULL DEFAULT 0,
    read_at      timestamptz,
    tokens       json NOT NULL DEFAULT '[]',
    positions    json NOT NULL DEFAULT '[]',
    warnings     text[] NOT NULL DEFAULT '{}',
    -- The few tokens that go into balance_points, from mint to amount.
    charted      jsonb NOT NULL DEFAULT '{}',

    -- Landings up to this slot need no further snapshot.
    covered_slot bigint NOT NULL DEFAULT 0,
    -- No indexer takes the sandbox again before this.
    next_at      timestamptz NOT NULL DEFAULT '-infinity'
) WITH (fillfactor = 70);

-- One row each time a snapshot differs from the last.
CREATE TABLE balance_points (
    sandbox_id uuid NOT NULL,
    at         timestamptz NOT NULL,
    slot       bigint NOT NULL,
    sol        numeric NOT NULL,
    tokens     jsonb NOT NULL,
    PRIMARY KEY (sandbox_id, at)
);
-- The condition always holds. It keeps one sandbox's chart, which does not state it, off an index that spans them all.
CREATE INDEX balance_points_by_age ON balance_points (at) WHERE slot >= 0;
