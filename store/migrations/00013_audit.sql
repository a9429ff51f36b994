-- +goose Up
-- Each owner has a Merkle log of their own, so that checking it shows nothing of anyone else. docs/audit.md has the formats.
CREATE TABLE audit_logs (
    id            integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    owner_address text COLLATE "C" NOT NULL UNIQUE,
    -- The public key of the workers, and the newest checkpoint that one of them signed.
    key           text NOT NULL,
    checkpoint    text NOT NULL,
    -- The hashes of the tree's right edge, which are all that a worker needs to add a leaf.
    edge          bytea NOT NULL
) WITH (fillfactor = 50);

-- A leaf seals a batch of records, so that a record costs no row and no index entry.
CREATE TABLE audit_leaves (
    position bigint NOT NULL,
    log_id   integer NOT NULL,
    leaf     bytea NOT NULL,
    PRIMARY KEY (log_id, position)
);
-- Digests do not compress.
ALTER TABLE audit_leaves ALTER leaf SET STORAGE EXTERNAL;

-- What waits to be sealed: a row for each statement and owner. A worker deletes it in the commit that seals it.
CREATE TABLE unsealed (
    noted_at      timestamptz NOT NULL DEFAULT now(),
    -- The oldest of the records, which spares the sealer a search of older partitions.
    oldest        timestamptz,
    owner_address text COLLATE "C" NOT NULL,
    reason        text NOT NULL CHECK (reason IN ('written', 'read back', 'replaced', 'finalized')),
    record_ids    uuid[] NOT NULL DEFAULT '{}',
    operation_ids bigint[] NOT NULL DEFAULT '{}'
) WITH (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);

-- Only Paddock's own connections set paddock.sealing. What anyone else writes stays unsealed, and so shows.
CREATE FUNCTION is_paddock() RETURNS boolean LANGUAGE sql STABLE AS $$ SELECT current_setting('paddock.sealing', true) = 'on' $$;

-- +goose StatementBegin
CREATE FUNCTION seal_written_records() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO unsealed (owner_address, reason, oldest, record_ids)
    SELECT owner_address, CASE WHEN current_setting('paddock.copying', true) = 'on' THEN 'read back' ELSE 'written' END, min(created_at), array_agg(id)
    FROM new_rows GROUP BY owner_address;
    RETURN NULL;
END $$;

-- A restore replaces an external record, or a refusal, with the action that it finds on chain.
-- A dropped fork takes away an unfinalized deposit, or a landing, which comes back with the same fixed facts.
CREATE FUNCTION seal_replaced_records() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO unsealed (owner_address, reason, record_ids)
    SELECT owner_address, 'replaced', array_agg(id) FROM old_rows WHERE action = 'external' OR signature IS NULL GROUP BY owner_address;
    RETURN NULL;
END $$;

CREATE FUNCTION seal_finalized_deposits() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO unsealed (owner_address, reason, record_ids)
    SELECT owner_address, 'finalized', array_agg(id) FROM history WHERE id = ANY(ARRAY(SELECT action_id FROM old_rows)) GROUP BY owner_address;
    RETURN NULL;
END $$;

CREATE FUNCTION seal_operations() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO unsealed (owner_address, reason, operation_ids) SELECT owner_address, 'written', array_agg(id) FROM new_rows GROUP BY owner_address;
    RETURN NULL;
END $$;

-- Starts an owner's log afresh from the records as they now stand, or every owner's for null. A pin shows that it was done.
CREATE FUNCTION seal_afresh(owner text) RETURNS void LANGUAGE sql AS $$
    DELETE FROM audit_leaves WHERE log_id IN (SELECT id FROM audit_logs WHERE owner IS NULL OR owner_address = owner);
    DELETE FROM audit_logs WHERE owner IS NULL OR owner_address = owner;
    DELETE FROM unsealed WHERE owner IS NULL OR owner_address = owner;
    INSERT INTO unsealed (owner_address, reason, oldest, record_ids)
    SELECT owner_address, 'written', min(created_at), array_agg(id) FROM (
        SELECT owner_address, created_at, id, row_number() OVER (PARTITION BY owner_address ORDER BY id) / 1000 AS batch
        FROM history WHERE owner IS NULL OR owner_address = owner) numbered
    GROUP BY owner_address, batch;
    INSERT INTO unsealed (owner_address, reason, operation_ids)
    SELECT owner_address, 'written', array_agg(id) FROM owner_log WHERE owner IS NULL OR owner_address = owner GROUP BY owner_address, id / 1000;
$$;
-- +goose StatementEnd

CREATE TRIGGER seal_new AFTER INSERT ON history REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT WHEN (is_paddock()) EXECUTE FUNCTION seal_written_records();
CREATE TRIGGER seal_changed AFTER UPDATE ON history REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT WHEN (is_paddock()) EXECUTE FUNCTION seal_written_records();
CREATE TRIGGER seal_replaced AFTER DELETE ON history REFERENCING OLD TABLE AS old_rows
    FOR EACH STATEMENT WHEN (is_paddock()) EXECUTE FUNCTION seal_replaced_records();
CREATE TRIGGER seal_finalized AFTER DELETE ON unfinalized_deposits REFERENCING OLD TABLE AS old_rows
    FOR EACH STATEMENT WHEN (is_paddock()) EXECUTE FUNCTION seal_finalized_deposits();
CREATE TRIGGER seal_new AFTER INSERT ON owner_log REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT WHEN (is_paddock()) EXECUTE FUNCTION seal_operations();

SELECT seal_afresh(NULL);

-- Where the indexers' slow reconciliation of each wallet stands.
CREATE TABLE reconciliations (
    sandbox_id uuid PRIMARY KEY,
    due_at     timestamptz NOT NULL,
    -- Empty between two rounds.
    cursor     text NOT NULL DEFAULT '',
    -- Set by a difference, and cleared by a whole round without one.
    differed   boolean NOT NULL DEFAULT false
);

-- Null leaves it to Paddock below what balance a wallet is low.
ALTER TABLE webhooks ADD COLUMN low_lamports numeric;
-- More fields for the event's data.
ALTER TABLE webhook_deliveries ADD COLUMN detail json;

-- A warning that a webhook has had. It is not sent again until its cause has passed, which deletes the row.
CREATE TABLE webhook_warnings (
    webhook_id uuid NOT NULL,
    -- All zeros for a budget that sandboxes share.
    sandbox_id uuid NOT NULL,
    -- A limit's meter, or empty for the balance.
    meter      text COLLATE "C" NOT NULL,
    PRIMARY KEY (webhook_id, sandbox_id, meter)
);

-- When a sandbox's limits were last looked at for those warnings.
CREATE TABLE limit_checks (
    sandbox_id uuid PRIMARY KEY,
    checked_at timestamptz NOT NULL DEFAULT now(),
    -- It is due again once its last landing, rules or webhooks are not these, or at recheck_at.
    state      text NOT NULL,
    recheck_at timestamptz
) WITH (fillfactor = 50);

-- SQL cannot read a record's amounts, so the sender drops those of these that are no deposit.
-- An external record bears its block's time, and the chain's clock may trail ours.
-- +goose StatementBegin
CREATE FUNCTION announce_deposits() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM webhooks) AND current_setting('paddock.copying', true) IS DISTINCT FROM 'on' THEN
        INSERT INTO webhook_deliveries (webhook_id, event, sandbox_id, action_id)
        SELECT w.id, 'deposit.received', a.sandbox_id, a.id FROM new_rows a JOIN webhooks w USING (owner_address)
        WHERE a.action = 'external' AND a.status = 'landed' AND a.raw IS NOT NULL AND 'deposit.received' = ANY(w.events)
          AND a.created_at >= w.created_at - interval '1 minute';
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER announce_deposits AFTER INSERT ON history REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION announce_deposits();
