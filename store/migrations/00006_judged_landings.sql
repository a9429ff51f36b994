-- +goose Up
-- What an action was signed under outlives its row in in_flight, so that a landing read late is judged all the same.
-- The columns are null for an action that is not signed, or that a release before them signed.
ALTER TABLE actions
    -- Zero for the owner's own withdrawals.
    ADD COLUMN rules_revision integer,
    -- The most that the guard found the action able to cost, by mint and under 'SOL'.
    ADD COLUMN worst_case     json,
    -- Null when there are none.
    ADD COLUMN warnings       json;

CREATE INDEX acquired_tokens_held ON acquired_tokens (sandbox_id) WHERE amount > 0;
