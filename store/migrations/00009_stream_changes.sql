-- +goose Up
-- Streams are served from a journal. Triggers note each change in the commit that makes it, one row for a statement.
-- The API then takes those rows, and numbers the changes of the owners whom a stream follows.
CREATE TABLE new_changes (
    id          bigint GENERATED ALWAYS AS IDENTITY,
    sandbox_ids uuid[] NOT NULL,
    -- Null where the sandboxes themselves changed.
    action_ids  uuid[],
    stages      text[] NOT NULL
) WITH (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);

CREATE TABLE changes (
    position      bigint PRIMARY KEY,
    owner_address text COLLATE "C" NOT NULL,
    sandbox_id    uuid NOT NULL,
    action_id     uuid,
    -- What the action or sandbox became. If it is no longer that, a later change says so and this one is passed over.
    stage         text NOT NULL
);
CREATE INDEX changes_by_owner ON changes (owner_address, position);
CREATE INDEX changes_by_sandbox ON changes (sandbox_id, position);

CREATE TABLE changes_head (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    position bigint NOT NULL
) WITH (fillfactor = 50);
INSERT INTO changes_head (position) VALUES (extract(epoch FROM now()) * 1e6);

CREATE TABLE followed_owners (
    owner_address text COLLATE "C" PRIMARY KEY,
    -- The journal has every change of the owner's after this position.
    kept_after    bigint NOT NULL,
    followed_at   timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 50);

CREATE FUNCTION sandbox_stage(wallet text, paused boolean, reason text, labels text[], revision integer) RETURNS text
LANGUAGE sql STABLE
AS $$ SELECT hashtextextended(ROW(wallet, paused, reason, labels, revision)::text, 0)::text $$;

CREATE FUNCTION action_stage(status text, network_fee bigint) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT status || CASE WHEN action_is_done(status, network_fee) THEN ' true' ELSE ' false' END $$;

-- +goose StatementBegin
CREATE FUNCTION note_new_sandboxes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO new_changes (sandbox_ids, stages)
    SELECT array_agg(id), array_agg(sandbox_stage(wallet_address, paused, paused_reason, labels, rules_revision))
    FROM new_rows HAVING count(*) > 0;
    RETURN NULL;
END $$;

CREATE FUNCTION note_changed_sandboxes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO new_changes (sandbox_ids, stages)
    SELECT array_agg(id), array_agg(stage) FROM (
        SELECT id, sandbox_stage(wallet_address, paused, paused_reason, labels, rules_revision) FROM new_rows
        EXCEPT SELECT id, sandbox_stage(wallet_address, paused, paused_reason, labels, rules_revision) FROM old_rows) changed (id, stage)
    HAVING count(*) > 0;
    RETURN NULL;
END $$;

CREATE FUNCTION note_new_actions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO new_changes (sandbox_ids, action_ids, stages)
    SELECT array_agg(sandbox_id), array_agg(id), array_agg(action_stage(status, NULL)) FROM new_rows HAVING count(*) > 0;
    RETURN NULL;
END $$;

CREATE FUNCTION note_changed_actions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO new_changes (sandbox_ids, action_ids, stages)
    SELECT array_agg(sandbox_id), array_agg(id), array_agg(action_stage(status, NULL))
    FROM (SELECT sandbox_id, id, status FROM new_rows EXCEPT SELECT sandbox_id, id, status FROM old_rows) changed HAVING count(*) > 0;
    RETURN NULL;
END $$;

-- Records that are only copied were news when they were first written.
CREATE FUNCTION note_new_records() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO new_changes (sandbox_ids, action_ids, stages)
    SELECT array_agg(sandbox_id), array_agg(id), array_agg(action_stage(status, network_fee))
    FROM new_rows WHERE current_setting('paddock.copying', true) IS DISTINCT FROM 'on' HAVING count(*) > 0;
    RETURN NULL;
END $$;

CREATE FUNCTION note_changed_records() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO new_changes (sandbox_ids, action_ids, stages)
    SELECT array_agg(sandbox_id), array_agg(id), array_agg(stage) FROM (
        SELECT sandbox_id, id, action_stage(status, network_fee) FROM new_rows
        EXCEPT SELECT sandbox_id, id, action_stage(status, network_fee) FROM old_rows) changed (sandbox_id, id, stage)
    HAVING count(*) > 0;
    RETURN NULL;
END $$;

CREATE FUNCTION note_finalized_actions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO new_changes (sandbox_ids, action_ids, stages)
    SELECT array_agg(sandbox_id), array_agg(action_id), array_agg('finalized'::text)
    FROM old_rows WHERE landed_slot IS NOT NULL HAVING count(*) > 0;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER note_new AFTER INSERT ON sandboxes REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION note_new_sandboxes();
CREATE TRIGGER note_changed AFTER UPDATE ON sandboxes REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION note_changed_sandboxes();
CREATE TRIGGER note_new AFTER INSERT ON actions REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION note_new_actions();
CREATE TRIGGER note_changed AFTER UPDATE ON actions REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION note_changed_actions();
CREATE TRIGGER note_new AFTER INSERT ON history REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION note_new_records();
CREATE TRIGGER note_changed AFTER UPDATE ON history REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION note_changed_records();
CREATE TRIGGER note_finalized AFTER DELETE ON in_flight REFERENCING OLD TABLE AS old_rows
    FOR EACH STATEMENT EXECUTE FUNCTION note_finalized_actions();
