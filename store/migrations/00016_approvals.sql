-- +goose Up
-- A held action has passed the guard and waits for its owner. It is due for no attempt, and reserves nothing.
ALTER TABLE actions
    DROP CONSTRAINT actions_status_check,
    ADD CONSTRAINT actions_live_status CHECK (status IN ('queued', 'held', 'sent')),
    -- Set when the request named no validForSeconds, so that a hold may lengthen it.
    ADD COLUMN default_deadline boolean NOT NULL DEFAULT false;

-- What the owner is asked to approve. A row that is never signed goes when its action ends; a signed one stays as evidence.
CREATE TABLE approvals (
    action_id      uuid PRIMARY KEY,
    held_at        timestamptz NOT NULL DEFAULT now(),
    deadline       timestamptz NOT NULL,
    rules_revision integer NOT NULL,
    reason         text NOT NULL,
    worst_case     json NOT NULL,
    -- What the trial did.
    expected       json NOT NULL,
    signature      text,
    approved_at    timestamptz
);
CREATE INDEX approvals_waiting ON approvals (deadline) WHERE signature IS NULL;

-- Rejects those of the actions that are held, or approved and not yet signed, and lists them.
-- +goose StatementBegin
CREATE FUNCTION end_held_actions(ids uuid[], why json) RETURNS TABLE (sandbox uuid, ended uuid) LANGUAGE plpgsql AS $$
BEGIN
    ids := ARRAY(SELECT action_id FROM approvals WHERE action_id = ANY(ids));
    IF cardinality(ids) = 0 THEN
        RETURN;
    END IF;
    PERFORM FROM actions WHERE id = ANY(ids) ORDER BY id FOR NO KEY UPDATE;
    RETURN QUERY
    WITH gone AS (DELETE FROM actions WHERE id = ANY(ids) AND status IN ('held', 'queued') RETURNING *)
    INSERT INTO history (id, sandbox_id, agent_id, created_at, deadline, started_at, pipeline, owner_address, action, idempotency_key,
        status, refusal, tags, request, effects)
    SELECT id, sandbox_id, agent_id, created_at, deadline, started_at, pipeline, owner_address, action, idempotency_key,
        'rejected', why, tags, request, effects
    FROM gone RETURNING sandbox_id, id;
    DELETE FROM approvals WHERE action_id = ANY(ids) AND signature IS NULL;
END $$;

-- Whoever changes rules, grants or keys holds the signing lock, so these end the wait in the same commit.
CREATE FUNCTION end_held_on_new_rules() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM end_held_actions(ARRAY(SELECT id FROM actions WHERE sandbox_id = NEW.id AND status IN ('held', 'queued')),
        '{"code": "sandbox-approval-void", "rule": "approval", "retryable": false,
          "error": "The owner signed new rules while the action was held, so nothing was signed.",
          "hint": "Read the rules again. If you still want the action, ask under a new key."}');
    RETURN NULL;
END $$;

CREATE FUNCTION end_held_on_revoke() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM end_held_actions(ARRAY(SELECT id FROM actions WHERE sandbox_id = NEW.sandbox_id AND status IN ('held', 'queued') AND agent_id = NEW.agent_id),
        '{"code": "sandbox-grant-missing", "rule": "session-grant", "retryable": false,
          "error": "The agent lost its grant of invoke while the action was held, so nothing was signed.",
          "hint": "Ask the owner for a new grant."}');
    RETURN NULL;
END $$;

CREATE FUNCTION end_held_on_new_key() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM end_held_actions(ARRAY(SELECT id FROM actions WHERE owner_address = NEW.owner_address AND status = 'held' AND agent_id = NEW.id),
        '{"code": "sandbox-grant-missing", "rule": "session-grant", "retryable": false,
          "error": "The key that asked for this action was replaced while the action was held, so nothing was signed.",
          "hint": "Ask again with the new key."}');
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER end_held AFTER UPDATE OF rules_revision ON sandboxes
    FOR EACH ROW WHEN (NEW.rules_revision <> OLD.rules_revision) EXECUTE FUNCTION end_held_on_new_rules();
CREATE TRIGGER end_held AFTER UPDATE ON grants
    FOR EACH ROW WHEN (NEW.revoked_at IS NOT NULL OR 'invoke' <> ALL(NEW.actions)) EXECUTE FUNCTION end_held_on_revoke();
CREATE TRIGGER end_held AFTER UPDATE OF key_hash ON agents
    FOR EACH ROW WHEN (NEW.key_hash <> OLD.key_hash) EXECUTE FUNCTION end_held_on_new_key();
