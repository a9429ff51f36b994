-- +goose Up
-- The books are derived from history, by internal/books, and outlive its retention. Amounts are in lamports.

-- A landing that is new, changed or gone, until the books have caught up with it.
CREATE TABLE book_queue (
    sandbox_id uuid NOT NULL,
    id         bigint GENERATED ALWAYS AS IDENTITY,
    action_id  uuid NOT NULL,
    created_at timestamptz NOT NULL,
    -- The time of the record's lines.
    at         timestamptz NOT NULL,
    removed    boolean NOT NULL DEFAULT false,
    PRIMARY KEY (sandbox_id, id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);

-- Whoever writes to a sandbox's books locks its row here, so that signing never waits for them.
CREATE TABLE book_locks (sandbox_id uuid PRIMARY KEY);

-- What one transaction did to one asset, or to SOL alone. journal/figures.go explains the figures. A zero is stored as null.
CREATE TABLE book_lines (
    sandbox_id uuid NOT NULL,
    at         timestamptz NOT NULL,
    action_id  uuid NOT NULL,
    -- All zeros for the owner's actions and for external records.
    agent_id   uuid NOT NULL,
    slot       bigint NOT NULL,
    change bigint, wallet bigint, deposits bigint, withdrawals bigint, payments bigint, network_fees bigint, tips bigint, rent bigint,
    purchases bigint, sales bigint, income bigint, venue_fees bigint, landings bigint, unread bigint, uncosted_sales bigint,
    cost_of_sales bigint, cost_withdrawn bigint, cost_paid bigint, cost bigint, gain bigint, uncosted_value bigint, priced bigint,
    number     smallint NOT NULL,
    kind       text NOT NULL,
    asset      text COLLATE "C" NOT NULL,
    units      numeric,
    bought     numeric,
    deposited  numeric,
    PRIMARY KEY (sandbox_id, at, action_id, number)
);
-- Finds the lines that are costed again when an earlier one comes late, or goes.
CREATE INDEX book_lines_costed ON book_lines (sandbox_id, slot) WHERE units IS NOT NULL;

-- The sums of the lines of each day of UTC, once by agent and once by asset.
CREATE TABLE book_agent_days (
    sandbox_id uuid NOT NULL,
    at         timestamptz NOT NULL,
    agent_id   uuid NOT NULL,
    change bigint, wallet bigint, deposits bigint, withdrawals bigint, payments bigint, network_fees bigint, tips bigint, rent bigint,
    purchases bigint, sales bigint, income bigint, venue_fees bigint, landings bigint, unread bigint, uncosted_sales bigint,
    cost_of_sales bigint, cost_withdrawn bigint, cost_paid bigint, cost bigint, gain bigint, uncosted_value bigint, priced bigint,
    PRIMARY KEY (sandbox_id, at, agent_id)
) WITH (fillfactor = 80);

CREATE TABLE book_asset_days (
    sandbox_id uuid NOT NULL,
    at         timestamptz NOT NULL,
    change bigint, wallet bigint, deposits bigint, withdrawals bigint, payments bigint, network_fees bigint, tips bigint, rent bigint,
    purchases bigint, sales bigint, income bigint, venue_fees bigint, landings bigint, unread bigint, uncosted_sales bigint,
    cost_of_sales bigint, cost_withdrawn bigint, cost_paid bigint, cost bigint, gain bigint, uncosted_value bigint, priced bigint,
    asset      text COLLATE "C" NOT NULL,
    PRIMARY KEY (sandbox_id, at, asset)
) WITH (fillfactor = 80);

-- What a sandbox has of an asset, and what a venue last offered for it. journal/position.go explains the columns.
CREATE TABLE book_positions (
    sandbox_id      uuid NOT NULL,
    asset           text COLLATE "C" NOT NULL,
    agent_id        uuid NOT NULL,
    bought          numeric NOT NULL,
    deposited       numeric NOT NULL,
    cost            bigint NOT NULL,
    opened_at       timestamptz NOT NULL,
    changed_at      timestamptz NOT NULL,
    offer_units     numeric NOT NULL,
    offer_lamports  bigint NOT NULL,
    offered_at      timestamptz NOT NULL,
    offer_stands    boolean NOT NULL,
    asked_at        timestamptz NOT NULL,
    gain            bigint NOT NULL,
    uncosted_value  bigint NOT NULL,
    priced          bigint NOT NULL,
    -- When an indexer next asks the venues.
    ask_at          timestamptz NOT NULL,
    PRIMARY KEY (sandbox_id, asset)
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX book_positions_due ON book_positions (ask_at, asset);

-- A deposit that was recorded while only confirmed, until it is finalized or its fork is dropped.
CREATE TABLE unfinalized_deposits (
    action_id  uuid PRIMARY KEY,
    sandbox_id uuid NOT NULL,
    signature  text NOT NULL,
    slot       bigint NOT NULL
);

-- +goose StatementBegin
CREATE FUNCTION queue_for_books() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO book_queue (sandbox_id, action_id, created_at, at, removed)
    SELECT sandbox_id, id, created_at, coalesce(signed_at, created_at), TG_OP = 'DELETE'
    FROM changed_rows WHERE status IN ('landed', 'failed') OR TG_OP = 'UPDATE';
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER book_new AFTER INSERT ON history REFERENCING NEW TABLE AS changed_rows
    FOR EACH STATEMENT EXECUTE FUNCTION queue_for_books();
CREATE TRIGGER book_changed AFTER UPDATE ON history REFERENCING NEW TABLE AS changed_rows
    FOR EACH STATEMENT EXECUTE FUNCTION queue_for_books();
CREATE TRIGGER book_removed AFTER DELETE ON history REFERENCING OLD TABLE AS changed_rows
    FOR EACH STATEMENT EXECUTE FUNCTION queue_for_books();

INSERT INTO book_queue (sandbox_id, action_id, created_at, at)
SELECT sandbox_id, id, created_at, coalesce(signed_at, created_at) FROM history WHERE status IN ('landed', 'failed') ORDER BY sandbox_id, slot;
