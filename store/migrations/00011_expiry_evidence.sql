-- +goose Up
-- The wallet's balance in the trial, from which the proof of an expiry starts. Null if an earlier release signed.
ALTER TABLE in_flight
    ADD COLUMN trial_slot     bigint,
    ADD COLUMN trial_lamports numeric;

-- Each other finalized balance that a wallet was seen to have while its action was slow to show on chain.
CREATE TABLE flight_balances (
    action_id uuid NOT NULL,
    lamports  numeric NOT NULL,
    slot      bigint NOT NULL,
    PRIMARY KEY (action_id, lamports)
);

-- An expired action whose landing has turned up, until an indexer has counted it for the alert.
-- A backfill may end before its own metrics are scraped.
CREATE TABLE uncounted_false_expiries (
    action_id uuid PRIMARY KEY
);
