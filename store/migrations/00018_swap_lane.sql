-- +goose Up
-- Swaps get a lane of their own in history_index. No earlier record is a swap, so no entry moves.
CREATE OR REPLACE FUNCTION history_lane(status text, action text, agent_id uuid) RETURNS text LANGUAGE sql IMMUTABLE
AS $$ SELECT status || ' ' || CASE WHEN action IN ('invoke', 'call', 'swap', 'withdraw', 'external') THEN action ELSE 'other' END
    || CASE WHEN agent_id IS NULL THEN '' ELSE ' agent' END $$;
