-- +goose Up
-- How far an unfinished backfill has come. A finished one leaves no row.
CREATE TABLE backfill_checkpoints (
    job     text PRIMARY KEY,
    last_id uuid NOT NULL
);

-- The wallets and token accounts that the indexer watches for deposits.
CREATE TABLE watched_addresses (
    address      text COLLATE "C" PRIMARY KEY,
    sandbox_id   uuid NOT NULL,
    is_wallet    boolean NOT NULL,
    -- The balance when it was last polled, or null before that.
    balance      numeric,
    -- Everything up to this slot is recorded.
    scanned_slot bigint NOT NULL DEFAULT 0,
    -- Set when the balance has changed, which puts the address first.
    changed      boolean NOT NULL DEFAULT false,
    scan_at      timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 70);
CREATE INDEX watched_addresses_due ON watched_addresses (changed, scan_at);
CREATE INDEX watched_addresses_by_sandbox ON watched_addresses (sandbox_id);

-- +goose StatementBegin
CREATE FUNCTION watch_new_wallet() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO watched_addresses (address, sandbox_id, is_wallet, balance, scan_at)
    VALUES (NEW.wallet_address, NEW.id, true, 0, now() + interval '1 minute') ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER watch_new_wallet AFTER UPDATE OF wallet_address ON sandboxes
    FOR EACH ROW WHEN (OLD.wallet_address IS NULL AND NEW.wallet_address IS NOT NULL) EXECUTE FUNCTION watch_new_wallet();
