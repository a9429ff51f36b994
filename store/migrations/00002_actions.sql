-- +goose Up
-- These tables take several writes per action and have no foreign keys: sandboxes and agents are never deleted.
CREATE TABLE actions (
    id              uuid PRIMARY KEY,
    sandbox_id      uuid NOT NULL,
    owner_address   text COLLATE "C" NOT NULL,
    -- Null for the owner's own withdrawals and for external records.
    agent_id        uuid,
    -- The hash of the agent key that asked. Nothing is signed for a key that has since been replaced.
    key_hash        bytea,
    created_at      timestamptz NOT NULL,
    action          text NOT NULL,
    idempotency_key text COLLATE "C",
    request_hash    bytea,
    request         json,
    status          text COLLATE "C" NOT NULL,

    -- Nothing is signed or sent after the deadline.
    deadline        timestamptz,
    attempt         integer NOT NULL DEFAULT 0,
    -- Set exactly while queued: when the sweeper hands the action out again.
    next_attempt_at timestamptz,
    -- The Redis queue that holds this attempt's task, if one does.
    queue           text,

    signature       text COLLATE "C",
    slot            bigint,
    guard_pipeline  text,
    refusal         json,
    error           text,
    violation       json,
    -- Only programs and instructions until the landing is read.
    effects         json,
    -- Null until the landing is read.
    network_fee     bigint,

    started_at      timestamptz,
    signed_at       timestamptz,
    landed_at       timestamptz,
    read_at         timestamptz
);
CREATE UNIQUE INDEX actions_by_key
    ON actions (sandbox_id, coalesce(agent_id, '00000000-0000-0000-0000-000000000000'), idempotency_key)
    WHERE idempotency_key IS NOT NULL;
CREATE UNIQUE INDEX actions_by_signature ON actions (signature, sandbox_id) WHERE signature IS NOT NULL;
CREATE INDEX actions_due ON actions (next_attempt_at) WHERE next_attempt_at IS NOT NULL;
-- A page without a status filter merges one scan per status, which saves two more indexes on every write.
CREATE INDEX actions_by_sandbox ON actions (sandbox_id, status, created_at, id);
CREATE INDEX actions_by_owner ON actions (owner_address, status, created_at, id);

-- One row for each program that an action called and each mint that it moved, in history's order.
CREATE TABLE action_tags (
    sandbox_id    uuid NOT NULL,
    owner_address text COLLATE "C" NOT NULL,
    -- 'p' or 'm', then the address.
    tag           text COLLATE "C" NOT NULL,
    created_at    timestamptz NOT NULL,
    action_id     uuid NOT NULL,
    PRIMARY KEY (sandbox_id, tag, created_at, action_id)
);
CREATE INDEX action_tags_by_owner ON action_tags (owner_address, tag, created_at, action_id);

-- The node's getTransaction result, kept so that decoding can be redone.
CREATE TABLE action_transactions (
    action_id uuid PRIMARY KEY,
    raw       bytea NOT NULL
);

-- A signed action, from the commit of its bytes until it is finalized or expired.
-- A landed or failed action without a row here is finalized.
CREATE TABLE in_flight (
    action_id         uuid PRIMARY KEY,
    sandbox_id        uuid NOT NULL,
    signature         bytea NOT NULL,
    signed_bytes      bytea NOT NULL,
    signed_at         timestamptz NOT NULL,
    deadline          timestamptz NOT NULL,
    signing_slot      bigint NOT NULL,
    last_valid_height bigint NOT NULL,
    -- Zero for the owner's own withdrawals, which no rules govern.
    rules_revision    integer NOT NULL,
    withdrawal        boolean NOT NULL,

    -- The reservation: meters, and balances under 'balance:' and the mint.
    reserved_meters   text[] NOT NULL,
    reserved_amounts  numeric[] NOT NULL,
    -- The landing's slot once settled. Until then the largest bigint, so that one range scan
    -- finds everything that a trial at some slot has not seen.
    released_slot     bigint NOT NULL DEFAULT 9223372036854775807,
    -- What settling added, to take back if the fork is dropped.
    settlement        json,

    -- A finalized slot past its last valid block, while no node can tell its fate. Balances from then on show it.
    dead_slot         bigint,

    landed_slot       bigint,
    landed_at         timestamptz,
    resend_at         timestamptz NOT NULL,
    check_at          timestamptz NOT NULL
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
CREATE INDEX in_flight_by_sandbox ON in_flight (sandbox_id, released_slot);

CREATE TABLE sandbox_activity (
    sandbox_id       uuid PRIMARY KEY,
    last_landed_slot bigint NOT NULL DEFAULT 0,
    -- The newest landing that has left in_flight. A trial older than this may have missed a spend.
    finalized_slot   bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

-- Settled spend. A bucket counts in a window for as long as its end does, which rounds against the agent.
CREATE TABLE usage_buckets (
    sandbox_id   uuid NOT NULL,
    meter        text COLLATE "C" NOT NULL,
    ends_at      timestamptz NOT NULL,
    span_seconds integer NOT NULL CHECK (span_seconds IN (1, 60, 3600)),
    amount       numeric NOT NULL,
    -- The span comes before the time, so that merging empties whole pages of the index and leaves no sparse ones.
    PRIMARY KEY (sandbox_id, meter, span_seconds, ends_at)
);
-- The condition always holds. It keeps a limit check, which does not state it, off an index that spans all sandboxes.
CREATE INDEX usage_buckets_by_age ON usage_buckets (span_seconds, ends_at) WHERE meter <> '';

CREATE TABLE acquired_tokens (
    sandbox_id uuid NOT NULL,
    mint       text COLLATE "C" NOT NULL,
    -- Bought and not yet disposed of.
    amount     numeric NOT NULL,
    buys       bigint NOT NULL,
    PRIMARY KEY (sandbox_id, mint)
);

-- +goose StatementBegin
DO $$ BEGIN
    ALTER TABLE actions ALTER effects SET COMPRESSION lz4;
    ALTER TABLE action_transactions ALTER raw SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    RAISE NOTICE 'this server lacks lz4, so records use its slower default compression';
END $$;
-- +goose StatementEnd
