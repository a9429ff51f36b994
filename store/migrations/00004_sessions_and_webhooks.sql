-- +goose Up
CREATE TABLE sign_in_challenges (
    nonce         text COLLATE "C" PRIMARY KEY,
    owner_address text COLLATE "C" NOT NULL,
    message       text NOT NULL,
    expires_at    timestamptz NOT NULL
);
CREATE INDEX sign_in_challenges_by_age ON sign_in_challenges (expires_at);

CREATE TABLE owner_sessions (
    token_hash    bytea PRIMARY KEY,
    owner_address text COLLATE "C" NOT NULL,
    expires_at    timestamptz NOT NULL
);
CREATE INDEX owner_sessions_by_age ON owner_sessions (expires_at);

CREATE TABLE webhooks (
    id                uuid PRIMARY KEY,
    owner_address     text COLLATE "C" NOT NULL,
    url               text NOT NULL,
    events            text[] NOT NULL,
    -- In the clear, because every delivery is signed with it.
    secret            text NOT NULL,
    created_at        timestamptz NOT NULL DEFAULT now(),
    last_delivered_at timestamptz,
    -- Empty if the last attempt succeeded.
    last_error        text NOT NULL DEFAULT ''
) WITH (fillfactor = 50);
CREATE INDEX webhooks_by_owner ON webhooks (owner_address);

-- The outbox: a row lives until it is delivered or given up.
-- It has no foreign key, so that deleting a webhook can never fail or delay an action's commit.
CREATE TABLE webhook_deliveries (
    id              uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    webhook_id      uuid NOT NULL,
    event           text NOT NULL,
    sandbox_id      uuid NOT NULL,
    action_id       uuid,
    reason          text NOT NULL DEFAULT '',
    created_at      timestamptz NOT NULL DEFAULT now(),
    -- How often it was handed to the queue, and how often the receiver did not take it.
    claims          integer NOT NULL DEFAULT 0,
    failures        integer NOT NULL DEFAULT 0,
    -- While leased, next_attempt_at is when the queue is taken to have lost it.
    leased          boolean NOT NULL DEFAULT false,
    next_attempt_at timestamptz NOT NULL DEFAULT now()
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
CREATE INDEX webhook_deliveries_due ON webhook_deliveries (webhook_id, next_attempt_at);
CREATE INDEX webhook_deliveries_leased ON webhook_deliveries (webhook_id, next_attempt_at) WHERE leased;

CREATE FUNCTION action_is_done(status text, network_fee bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT status IN ('rejected', 'expired') OR (status IN ('landed', 'failed') AND network_fee IS NOT NULL) $$;

-- The triggers run once for each statement, in its transaction. Without webhooks they cost one index probe.
-- Comparing deadline with the webhook's age keeps a backfill of old records from announcing them.
-- +goose StatementBegin
CREATE FUNCTION announce_new_actions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM webhooks) THEN
        INSERT INTO webhook_deliveries (webhook_id, event, sandbox_id, action_id)
        SELECT w.id, 'action.completed', a.sandbox_id, a.id
        FROM new_rows a JOIN webhooks w USING (owner_address)
        WHERE action_is_done(a.status, a.network_fee) AND 'action.completed' = ANY(w.events)
          AND coalesce(a.deadline, a.created_at) >= w.created_at;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION announce_changed_actions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM webhooks) THEN
        INSERT INTO webhook_deliveries (webhook_id, event, sandbox_id, action_id)
        SELECT w.id, 'action.completed', a.sandbox_id, a.id
        FROM new_rows a JOIN webhooks w USING (owner_address)
        WHERE action_is_done(a.status, a.network_fee) AND 'action.completed' = ANY(w.events)
          AND coalesce(a.deadline, a.created_at) >= w.created_at
          AND a.id NOT IN (SELECT id FROM old_rows WHERE action_is_done(status, network_fee))
        UNION ALL
        SELECT w.id, 'landing.violation', a.sandbox_id, a.id
        FROM new_rows a JOIN webhooks w USING (owner_address)
        WHERE a.violation IS NOT NULL AND 'landing.violation' = ANY(w.events)
          AND a.id NOT IN (SELECT id FROM old_rows WHERE violation IS NOT NULL);
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION announce_pause() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO webhook_deliveries (webhook_id, event, sandbox_id, reason)
    SELECT id, 'sandbox.paused', NEW.id, NEW.paused_reason FROM webhooks
    WHERE owner_address = NEW.owner_address AND 'sandbox.paused' = ANY(events);
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER announce_new AFTER INSERT ON actions REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION announce_new_actions();
CREATE TRIGGER announce_changed AFTER UPDATE ON actions REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION announce_changed_actions();
CREATE TRIGGER announce_pause AFTER UPDATE OF paused ON sandboxes
    FOR EACH ROW WHEN (NEW.paused AND NOT OLD.paused) EXECUTE FUNCTION announce_pause();
