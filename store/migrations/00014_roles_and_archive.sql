-- +goose Up
-- A token lets a person or a program act for an owner within a role. A revoked one stays, since the log names it.
CREATE TABLE owner_tokens (
    id            uuid PRIMARY KEY,
    owner_address text COLLATE "C" NOT NULL,
    name          text COLLATE "C" NOT NULL,
    token_hash    bytea NOT NULL UNIQUE,
    role          text NOT NULL CHECK (role IN ('viewer', 'guardian', 'manager')),
    -- The token reaches only the sandboxes that have all of these.
    labels        text[] NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    expires_at    timestamptz,
    revoked_at    timestamptz
);
CREATE UNIQUE INDEX owner_tokens_by_name ON owner_tokens (owner_address, name) WHERE revoked_at IS NULL;

-- Null unless the signature is for a set of sandboxes. It then shows that this one is in the set.
ALTER TABLE rule_revisions ADD COLUMN set_proof json;

ALTER TABLE sandboxes ADD COLUMN archived_at timestamptz;
ALTER TABLE agents ADD COLUMN archived_at timestamptz;
