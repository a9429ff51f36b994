-- +goose Up
-- The tables of the last release are set aside here. Migration 8, in migrate_history.go, copies and then drops them.
DROP TRIGGER announce_new ON actions;
DROP TRIGGER announce_changed ON actions;
DROP FUNCTION announce_new_actions, announce_changed_actions;
DROP INDEX actions_by_key, actions_by_signature, actions_due, actions_by_sandbox, actions_by_owner;
DROP TABLE action_tags;
ALTER TABLE actions RENAME TO unsplit_actions;
ALTER INDEX actions_pkey RENAME TO unsplit_actions_pkey;

-- An action that is queued or sent. When it has an outcome, its row moves to history in the same statement.
-- These tables have no foreign keys, because sandboxes and agents are never deleted.
CREATE TABLE actions (
    id              uuid PRIMARY KEY,
    sandbox_id      uuid NOT NULL,
    -- Null for the owner's own actions.
    agent_id        uuid,
    created_at      timestamptz NOT NULL,
    -- Nothing is signed or sent after the deadline.
    deadline        timestamptz,
    -- Set exactly while queued: when the sweeper hands the action out again.
    next_attempt_at timestamptz,
    started_at      timestamptz,
    signed_at       timestamptz,
    -- The row of program_sets that the worker guarded it with.
    program_set     bigint,
    -- Zero for the owner's own withdrawals.
    rules_revision  integer,
    attempt         integer NOT NULL DEFAULT 0,
    status          text COLLATE "C" NOT NULL CHECK (status IN ('queued', 'sent')),
    -- The Redis queue that holds this attempt's task, if one does.
    queue           text,
    signature       text COLLATE "C",
    -- The last release calls this guard_pipeline, so a worker of that release that was left running can sign nothing.
    pipeline        text,
    -- The most that the guard found the action able to cost, by mint and under 'SOL'.
    worst_case      json,
    warnings        json,
    owner_address   text COLLATE "C" NOT NULL,
    -- The hash of the agent key that asked. Nothing is signed for a key that has since been replaced.
    key_hash        bytea,
    action          text NOT NULL,
    idempotency_key text COLLATE "C",
    request         json,
    -- Only programs and instructions, packed as in history.
    effects         bytea,
    tags            bigint[] NOT NULL DEFAULT '{}'
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
CREATE INDEX actions_due ON actions (next_attempt_at) WHERE next_attempt_at IS NOT NULL;
CREATE INDEX actions_by_sandbox ON actions (sandbox_id, status, created_at);
CREATE INDEX actions_by_owner ON actions (owner_address, status, created_at);

-- An action that is rejected, expired, landed or failed, in a partition for each month. A row is normally written once.
-- It changes when a landing is read late or again, and moves back to actions when its fork is dropped.
CREATE TABLE history (
    id              uuid NOT NULL,
    sandbox_id      uuid NOT NULL,
    -- Null for the owner's own actions and for external records.
    agent_id        uuid,
    created_at      timestamptz NOT NULL,
    deadline        timestamptz,
    started_at      timestamptz,
    signed_at       timestamptz,
    landed_at       timestamptz,
    read_at         timestamptz,
    slot            bigint,
    -- Null until the landing is read.
    network_fee     bigint,
    program_set     bigint,
    rules_revision  integer,
    -- Set when effects has the landing's changes and events.
    decoded         boolean NOT NULL DEFAULT false,
    status          text COLLATE "C" NOT NULL CHECK (status IN ('rejected', 'expired', 'landed', 'failed')),
    owner_address   text COLLATE "C" NOT NULL,
    action          text NOT NULL,
    idempotency_key text COLLATE "C",
    signature       text COLLATE "C",
    pipeline        text,
    error           text,
    worst_case      json,
    warnings        json,
    refusal         json,
    violation       json,
    request         json,
    -- The agent, programs and mints by which the record is found. See tags.go.
    tags            bigint[] NOT NULL DEFAULT '{}',
    -- These two are JSON, packed by store/internal/pack. raw is the node's getTransaction result.
    effects         bytea,
    raw             bytea
) PARTITION BY RANGE (created_at);
-- An index and not a constraint, which `pg_restore --clean` cannot drop from a partition.
CREATE UNIQUE INDEX history_by_id ON history (id, created_at);
-- Postgres need not try to compress what is packed already.
ALTER TABLE history ALTER effects SET STORAGE EXTERNAL, ALTER raw SET STORAGE EXTERNAL;

-- Every action, wherever it is now.
CREATE VIEW records AS
SELECT id, sandbox_id, agent_id, created_at, started_at, signed_at, landed_at, read_at, slot, network_fee, program_set, rules_revision,
    status, owner_address, action, idempotency_key, signature, pipeline, error, worst_case, warnings, refusal, violation, request, tags,
    effects, raw
FROM history
UNION ALL
SELECT id, sandbox_id, agent_id, created_at, started_at, signed_at, NULL, NULL, NULL, NULL, program_set, rules_revision,
    status, owner_address, action, idempotency_key, signature, pipeline, NULL, worst_case, warnings, NULL, NULL, request, tags,
    effects, NULL
FROM actions;

-- A partitioned table cannot keep a value unique across its partitions, so these two tables do.
CREATE TABLE idempotency_keys (
    sandbox_id   uuid NOT NULL,
    -- All zeros for the owner.
    agent_id     uuid NOT NULL,
    action_id    uuid NOT NULL,
    created_at   timestamptz NOT NULL,
    key          text COLLATE "C" NOT NULL,
    request_hash bytea,
    PRIMARY KEY (sandbox_id, agent_id, key)
);

-- A row outlives its record's export, so that the transaction is never recorded or counted a second time.
CREATE TABLE signatures (
    digest     uuid PRIMARY KEY,
    action_id  uuid NOT NULL,
    created_at timestamptz NOT NULL
);

-- A transaction between two sandboxes has a record in each, so the digest covers the sandbox too.
CREATE FUNCTION signature_digest(sandbox_id uuid, signature text) RETURNS uuid LANGUAGE sql STABLE
AS $$ SELECT encode(substr(sha256(uuid_send(sandbox_id) || convert_to(signature, 'UTF8')), 1, 16), 'hex')::uuid $$;

-- The programs that a sandbox's landings have called and the mints that they have moved. It outlives their records.
CREATE TABLE sandbox_contacts (
    sandbox_id uuid NOT NULL,
    is_mint    boolean NOT NULL,
    address    text COLLATE "C" NOT NULL,
    PRIMARY KEY (sandbox_id, is_mint, address)
);

-- How history is searched: a row for each record, and one more for each of its tags. A key stands for a sandbox or an
-- owner, a tag and a lane, so one range of an index holds just the records that have all three, in order of time.
-- Two keys may collide, so whoever reads a record by its key checks the record itself.
CREATE TABLE history_index (
    sandbox_key bigint NOT NULL,
    owner_key   bigint NOT NULL,
    created_at  timestamptz NOT NULL,
    action_id   uuid NOT NULL
) PARTITION BY RANGE (created_at);
CREATE INDEX history_index_by_sandbox ON history_index (sandbox_key, created_at);
CREATE INDEX history_index_by_owner ON history_index (owner_key, created_at);

-- A lane is a status, a kind of action, and whether an agent asked. history_lanes.go lists them.
CREATE FUNCTION history_lane(status text, action text, agent_id uuid) RETURNS text LANGUAGE sql IMMUTABLE
AS $$ SELECT status || ' ' || CASE WHEN action IN ('invoke', 'call', 'withdraw', 'external') THEN action ELSE 'other' END
    || CASE WHEN agent_id IS NULL THEN '' ELSE ' agent' END $$;

-- Hash partitioning rests on hashtextextended too, so its values stay the same from one Postgres to the next.
CREATE FUNCTION history_key(scope text, lane text, tag bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended((scope || lane) COLLATE "C", tag) $$;

-- The tag 0 stands for every record. A negative tag is too common to be worth a row.
CREATE FUNCTION history_keys(sandbox_id uuid, owner_address text, lane text, tags bigint[])
RETURNS TABLE (sandbox_key bigint, owner_key bigint) LANGUAGE sql STABLE
AS $$ SELECT history_key(sandbox_id::text, lane, tag), history_key(owner_address, lane, tag) FROM unnest(tags || 0::bigint) tag WHERE tag >= 0 $$;

-- Keeps history_index level with history, and voids the export of a partition that changes.
-- +goose StatementBegin
CREATE FUNCTION index_history() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    entry record;
BEGIN
    FOR entry IN SELECT * FROM history_partitions WHERE export_file IS NOT NULL LOOP
        IF TG_OP = 'DELETE' THEN
            PERFORM FROM old_rows WHERE created_at >= entry.starts_at AND created_at < entry.ends_at;
        ELSE
            PERFORM FROM new_rows WHERE created_at >= entry.starts_at AND created_at < entry.ends_at;
        END IF;
        IF FOUND THEN
            UPDATE history_partitions SET export_file = NULL WHERE name = entry.name;
        END IF;
    END LOOP;
    IF TG_OP <> 'INSERT' THEN
        FOR entry IN
            SELECT sandbox_key, created_at, id
            FROM old_rows, history_keys(sandbox_id, owner_address, history_lane(status, action, agent_id), tags)
        LOOP
            DELETE FROM history_index WHERE sandbox_key = entry.sandbox_key AND created_at = entry.created_at AND action_id = entry.id;
        END LOOP;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO history_index
        SELECT sandbox_key, owner_key, created_at, id
        FROM new_rows, history_keys(sandbox_id, owner_address, history_lane(status, action, agent_id), tags);
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER index_new AFTER INSERT ON history REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION index_history();
CREATE TRIGGER index_changed AFTER UPDATE ON history REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION index_history();
CREATE TRIGGER index_removed AFTER DELETE ON history REFERENCING OLD TABLE AS old_rows
    FOR EACH STATEMENT EXECUTE FUNCTION index_history();

-- The triggers run once for each statement, in its transaction. Without webhooks they cost one index probe.
-- Comparing deadline with the webhook's age keeps a backfill of old records from announcing them.
-- A transaction that only copies records, which were announced when they were new, sets paddock.copying.
-- +goose StatementBegin
CREATE FUNCTION announce_new_records() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM webhooks) AND current_setting('paddock.copying', true) IS DISTINCT FROM 'on' THEN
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
CREATE FUNCTION announce_changed_records() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM webhooks) THEN
        INSERT INTO webhook_deliveries (webhook_id, event, sandbox_id, action_id)
        SELECT w.id, 'action.completed', a.sandbox_id, a.id
        FROM new_rows a JOIN webhooks w USING (owner_address)
        WHERE action_is_done(a.status, a.network_fee) AND 'action.completed' = ANY(w.events)
          AND coalesce(a.deadline, a.created_at) >= w.created_at
          AND (a.id, a.status) NOT IN (SELECT id, status FROM old_rows WHERE action_is_done(status, network_fee))
        UNION ALL
        SELECT w.id, 'landing.violation', a.sandbox_id, a.id
        FROM new_rows a JOIN webhooks w USING (owner_address)
        WHERE a.violation IS NOT NULL AND 'landing.violation' = ANY(w.events)
          AND a.id NOT IN (SELECT id FROM old_rows WHERE violation IS NOT NULL);
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER announce_new AFTER INSERT ON history REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION announce_new_records();
CREATE TRIGGER announce_changed AFTER UPDATE ON history REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION announce_changed_records();

-- The partitions of history and history_index, whose tables' names end in name.
CREATE TABLE history_partitions (
    name        text PRIMARY KEY,
    starts_at   timestamptz NOT NULL,
    ends_at     timestamptz NOT NULL,
    made_at     timestamptz NOT NULL DEFAULT now(),
    -- Retention sets this before it starts to export, and any write to the partition clears it.
    -- So while it is set, the file misses no change.
    export_file text
);
CREATE INDEX history_partitions_exporting ON history_partitions (name) WHERE export_file IS NOT NULL;

-- A file that retention has written and verified.
CREATE TABLE history_exports (
    file        text PRIMARY KEY,
    starts_at   timestamptz NOT NULL,
    ends_at     timestamptz NOT NULL,
    records     bigint NOT NULL,
    exported_at timestamptz NOT NULL DEFAULT now()
);

-- Makes the partitions that records of these times need. A month is a month of UTC. Times that no real record has,
-- before Solana's first year or after this century, share a partition at each end.
-- A table is made apart and then attached, because attaching holds up no reader or writer.
-- +goose StatementBegin
CREATE FUNCTION make_history_partitions(times timestamptz[]) RETURNS void LANGUAGE plpgsql SET TimeZone = 'UTC' AS $$
DECLARE
    wanted record;
    parent text;
BEGIN
    FOR wanted IN
        SELECT DISTINCT bounds.* FROM unnest(times) at, date_trunc('month', at) month_start, LATERAL (
            SELECT 'before_2020', '-infinity'::timestamptz, '2020-01-01'::timestamptz WHERE at < '2020-01-01'
            UNION ALL SELECT 'from_2100', '2100-01-01', 'infinity' WHERE at >= '2100-01-01'
            UNION ALL SELECT to_char(at, 'YYYY_MM'), month_start, month_start + interval '1 month' WHERE at >= '2020-01-01' AND at < '2100-01-01'
        ) bounds (name, starts_at, ends_at)
        WHERE NOT EXISTS (SELECT FROM history_partitions p WHERE p.name = bounds.name)
    LOOP
        LOCK history_partitions IN SHARE ROW EXCLUSIVE MODE;
        INSERT INTO history_partitions VALUES (wanted.name, wanted.starts_at, wanted.ends_at) ON CONFLICT DO NOTHING;
        CONTINUE WHEN NOT FOUND;
        FOREACH parent IN ARRAY ARRAY['history', 'history_index'] LOOP
            EXECUTE format('CREATE TABLE %I (LIKE %I INCLUDING DEFAULTS INCLUDING CONSTRAINTS INCLUDING STORAGE)', parent || '_' || wanted.name, parent);
            EXECUTE format('ALTER TABLE %I ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                parent, parent || '_' || wanted.name, wanted.starts_at, wanted.ends_at);
        END LOOP;
    END LOOP;
END $$;
-- +goose StatementEnd
