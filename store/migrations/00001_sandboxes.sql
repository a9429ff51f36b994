-- +goose Up
CREATE TABLE settings (
    name  text PRIMARY KEY,
    value text NOT NULL
);

-- The row lock on a sandbox orders signing against pause, revoke and new rules.
CREATE TABLE sandboxes (
    id             uuid PRIMARY KEY,
    -- The wallet's key is derived from owner_address and name, so neither ever changes.
    owner_address  text COLLATE "C" NOT NULL,
    name           text COLLATE "C" NOT NULL,
    -- Null until a worker has derived it.
    wallet_address text COLLATE "C" UNIQUE,
    paused         boolean NOT NULL DEFAULT false,
    paused_reason  text NOT NULL DEFAULT '',
    labels         text[] NOT NULL DEFAULT '{}',
    -- Zero until rules are signed.
    rules_revision integer NOT NULL DEFAULT 0,
    created_at     timestamptz NOT NULL DEFAULT now(),
    UNIQUE (owner_address, name)
);
CREATE INDEX sandboxes_provisioning ON sandboxes (id) WHERE wallet_address IS NULL;

CREATE TABLE rule_revisions (
    sandbox_id uuid NOT NULL REFERENCES sandboxes,
    revision   integer NOT NULL,
    -- Text, because the signature covers these exact bytes.
    document   text NOT NULL,
    message    text NOT NULL,
    signature  text NOT NULL,
    signed_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (sandbox_id, revision)
);

CREATE TABLE agents (
    id            uuid PRIMARY KEY,
    owner_address text COLLATE "C" NOT NULL,
    name          text COLLATE "C" NOT NULL,
    key_hash      bytea NOT NULL UNIQUE,
    created_at    timestamptz NOT NULL DEFAULT now(),
    UNIQUE (owner_address, name)
);

-- A revoked grant stays, so that what its agent tries afterwards is recorded.
CREATE TABLE grants (
    sandbox_id uuid NOT NULL REFERENCES sandboxes,
    agent_id   uuid NOT NULL REFERENCES agents,
    actions    text[] NOT NULL,
    granted_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz,
    PRIMARY KEY (agent_id, sandbox_id)
);
CREATE INDEX grants_by_sandbox ON grants (sandbox_id);

CREATE TABLE owner_log (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at    timestamptz NOT NULL DEFAULT now(),
    owner_address text COLLATE "C" NOT NULL,
    sandbox_id    uuid REFERENCES sandboxes,
    agent_id      uuid REFERENCES agents,
    -- The owner's address, or the part of Paddock that acted.
    actor         text NOT NULL,
    operation     text NOT NULL,
    detail        text NOT NULL DEFAULT ''
);
CREATE INDEX owner_log_by_owner ON owner_log (owner_address, id);
CREATE INDEX owner_log_by_sandbox ON owner_log (sandbox_id, id);
