-- +goose Up
-- A cap that the owner's sandboxes share: those that have all of its labels, which with none is all of them.
-- Signing takes a budget's row lock after its sandboxes' locks.
CREATE TABLE budgets (
    id             uuid PRIMARY KEY,
    owner_address  text COLLATE "C" NOT NULL,
    name           text COLLATE "C" NOT NULL,
    labels         text[] NOT NULL,
    -- The most outflow, and the most loss, in the window. Null is no cap.
    lamports       numeric,
    loss_lamports  numeric,
    window_seconds bigint NOT NULL,
    updated_at     timestamptz NOT NULL DEFAULT now(),
    -- usage_buckets keeps the sum of the sandboxes' settled outflow under this id, as if they were one sandbox.
    usage_id       uuid NOT NULL,
    -- The last count, with all that was reserved since added. Landings and time only lower the true figures, so these
    -- are safe to sign on, and only signing writes them.
    used           numeric NOT NULL DEFAULT 0,
    reserved       numeric NOT NULL DEFAULT 0,
    counted_at     timestamptz NOT NULL DEFAULT '-infinity',
    UNIQUE (owner_address, name)
) WITH (fillfactor = 20);

-- One statement reads both sums, so a landing that moves from one to the other is counted once.
CREATE FUNCTION count_budget(b budgets, OUT used numeric, OUT reserved numeric) LANGUAGE sql STABLE AS $$
    SELECT
        (SELECT least(greatest(coalesce(sum(amount), 0), 0), 18446744073709551615) FROM usage_buckets
         WHERE sandbox_id = b.usage_id AND meter = 'outflow' AND span_seconds IN (1, 60, 3600)
             AND ends_at > now() - b.window_seconds * interval '1 second'),
        (SELECT least(coalesce(sum(f.amount), 0), 18446744073709551615) FROM sandboxes s, LATERAL (
             SELECT reserved_amounts[array_position(reserved_meters, 'outflow')] amount FROM in_flight
             WHERE sandbox_id = s.id AND released_slot = 9223372036854775807 OFFSET 0) f
         WHERE s.owner_address = b.owner_address AND s.labels @> b.labels)
$$;

-- Locks budgets and gives them with a count that is at most half a second old. It leaves out one that stays locked,
-- so that a frozen worker cannot hold up the exits, and the other owners' actions, that share the caller's batch.
-- +goose StatementBegin
CREATE FUNCTION lock_budgets(ids uuid[]) RETURNS SETOF budgets LANGUAGE plpgsql SET lock_timeout = '200ms' AS $$
DECLARE
    wanted uuid;
    b budgets;
BEGIN
    FOR wanted IN SELECT DISTINCT unnest(ids) ORDER BY 1 LOOP
        BEGIN
            SELECT * INTO b FROM budgets WHERE id = wanted FOR NO KEY UPDATE;
        EXCEPTION WHEN lock_not_available THEN
            CONTINUE;
        END;
        CONTINUE WHEN b.id IS NULL;
        IF clock_timestamp() NOT BETWEEN b.counted_at AND b.counted_at + interval '500 milliseconds' THEN
            SELECT * INTO b.used, b.reserved FROM count_budget(b);
            UPDATE budgets SET used = b.used, reserved = b.reserved, counted_at = clock_timestamp() WHERE id = wanted;
        END IF;
        RETURN NEXT b;
    END LOOP;
END $$;
-- +goose StatementEnd

-- A sandbox whose labels take it into a budget brings its spend along, and one that leaves takes it away.
-- +goose StatementBegin
CREATE FUNCTION move_spend_between_budgets() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH moved AS (
        UPDATE budgets SET counted_at = '-infinity'
        WHERE owner_address = NEW.owner_address AND (NEW.labels @> labels) <> (OLD.labels @> labels)
        RETURNING usage_id, CASE WHEN NEW.labels @> labels THEN 1 ELSE -1 END sign)
    INSERT INTO usage_buckets AS kept (sandbox_id, meter, ends_at, span_seconds, amount)
    SELECT usage_id, meter, ends_at, span_seconds, sign * amount FROM moved, usage_buckets
    WHERE sandbox_id = NEW.id AND meter = 'outflow' ORDER BY 1, 3
    ON CONFLICT (sandbox_id, meter, ends_at, span_seconds) DO UPDATE SET amount = kept.amount + excluded.amount;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER move_spend AFTER UPDATE OF labels ON sandboxes
    FOR EACH ROW WHEN (NEW.labels <> OLD.labels) EXECUTE FUNCTION move_spend_between_budgets();
