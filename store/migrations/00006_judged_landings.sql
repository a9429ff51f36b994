-- +goose Up
-- What an action was signed under outlives its row in in_flight, so that a landing read late is judged all the same.
-- The columns are null for an action that is not signed, or that a release before them signed.
ALTER TABLE actions
    -- Zero for the owner's own withdrawals.
    ADD COLUMN rules_revision integer,
    -- The most that the guard found the action able to cost, by mint and under 'SOL'.
    ADD COLUMN worst_case     json,
    -- The row of program_sets that the worker guarded it with.
    ADD COLUMN program_set    bigint,
    -- Null when there are none.
    ADD COLUMN warnings       json;

-- A worker stores its programs' IDLs and policies before its first signing, so that landings are judged by the same
-- policies whatever the indexer has loaded. No worker ever reads them back.
CREATE TABLE program_sets (
    -- The first 8 bytes of the archive's SHA-256.
    id      bigint PRIMARY KEY,
    archive bytea NOT NULL
);

-- One row, which every indexer updates after a pass over the actions in flight. When it grows old, the APIs follow
-- the flights that hold up an owner's withdrawal.
CREATE TABLE indexer_heartbeat (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    passed_at timestamptz NOT NULL
) WITH (fillfactor = 50);
INSERT INTO indexer_heartbeat (passed_at) VALUES (now());

CREATE INDEX acquired_tokens_held ON acquired_tokens (sandbox_id) WHERE amount > 0;
