-- A takeover still waits for a commit that has passed the fence, since it changes a key. A renewal no longer does,
-- so a long commit on the engine's second connection does not hold up its first.
CREATE UNIQUE INDEX lease_by_epoch ON lease (epoch);

CREATE OR REPLACE FUNCTION assert_epoch(expected bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM lease WHERE epoch = expected FOR KEY SHARE;
    IF NOT FOUND THEN
        RAISE 'epoch % is over', expected USING ERRCODE = 'TY001';
    END IF;
END
$$;
