-- +goose Up
CREATE TABLE write_probe (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    probed_at timestamptz NOT NULL
) WITH (fillfactor = 50);
INSERT INTO write_probe (probed_at) VALUES (now());

-- The update proves that the log takes a commit. It reuses its page, and so would succeed on a full disk.
-- The temporary table is emptied at each commit, so its one row always needs a new block.
-- +goose StatementBegin
CREATE FUNCTION probe_write() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF to_regclass('pg_temp.space_probe') IS NULL THEN
        CREATE TEMPORARY TABLE space_probe () ON COMMIT DELETE ROWS;
    END IF;
    INSERT INTO pg_temp.space_probe DEFAULT VALUES;
    UPDATE write_probe SET probed_at = now();
END $$;
-- +goose StatementEnd
