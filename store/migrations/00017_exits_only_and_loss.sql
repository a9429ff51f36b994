-- +goose Up
-- Both are kinds of pause. Code that does not know of them sees a full pause, and cannot resume it.
ALTER TABLE sandboxes
    ADD COLUMN exits_only boolean NOT NULL DEFAULT false,
    -- Says which loss limit was passed, until the owner resumes the sandbox.
    ADD COLUMN loss_stop text NOT NULL DEFAULT '',
    ADD CONSTRAINT stops_are_pauses CHECK (paused OR (NOT exits_only AND loss_stop = ''));

-- An exit is sent again while its sandbox is in exits only.
ALTER TABLE in_flight ADD COLUMN is_exit boolean NOT NULL DEFAULT false;

-- Going from exits only to a full pause is news too.
DROP TRIGGER announce_pause ON sandboxes;
CREATE TRIGGER announce_pause AFTER UPDATE OF paused, exits_only ON sandboxes
    FOR EACH ROW WHEN (NEW.paused AND NOT OLD.paused OR NEW.paused AND OLD.exits_only AND NOT NEW.exits_only)
    EXECUTE FUNCTION announce_pause();

-- Finds the rules that may have a loss limit, without reading the rest. The owner can sign the key in any letter case,
-- with separators in it, or written with escapes.
CREATE FUNCTION may_limit_loss(document text) RETURNS boolean LANGUAGE sql IMMUTABLE
AS $$ SELECT document ~ '[lL][^a-zA-Z]*[oO][^a-zA-Z]*[sS][^a-zA-Z]*[sS][^a-zA-Z]*"' OR strpos(document, chr(92)) > 0 $$;
CREATE INDEX rule_revisions_with_loss ON rule_revisions (sandbox_id, revision) WHERE may_limit_loss(document);

-- When the owner resumes past a loss limit, the loss until then no longer counts against it.
CREATE TABLE loss_resumes (
    -- A sandbox's id for the limit in its rules, or a budget's usage_id.
    limit_id   uuid PRIMARY KEY,
    resumed_at timestamptz NOT NULL,
    forgiven   bigint NOT NULL
);
