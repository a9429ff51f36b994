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

-- The labels of the token that made the agent, and so knows its key. The agent is granted no sandbox that lacks them.
ALTER TABLE agents ADD COLUMN kept_to text[] NOT NULL DEFAULT '{}';

-- Null unless the signature is for a set of sandboxes. It then shows that this one is in the set.
ALTER TABLE rule_revisions ADD COLUMN set_proof json;

ALTER TABLE sandboxes ADD COLUMN archived_at timestamptz;
ALTER TABLE agents ADD COLUMN archived_at timestamptz;
ALTER TABLE sandboxes ADD CONSTRAINT archived_stays_paused CHECK (paused OR archived_at IS NULL);

-- The API refuses such a grant in plain words. This stops one that races with the archiving.
-- +goose StatementBegin
CREATE FUNCTION refuse_grant_of_archived() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT archived_at FROM sandboxes WHERE id = NEW.sandbox_id) IS NOT NULL
        OR (SELECT archived_at FROM agents WHERE id = NEW.agent_id FOR SHARE) IS NOT NULL THEN
        RAISE check_violation USING MESSAGE = 'the sandbox or the agent is archived';
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER refuse_grant_of_archived BEFORE INSERT OR UPDATE ON grants
    FOR EACH ROW WHEN (NEW.revoked_at IS NULL) EXECUTE FUNCTION refuse_grant_of_archived();
