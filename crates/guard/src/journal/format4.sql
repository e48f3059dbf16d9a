-- What format 4 adds to format 3.

-- A batch is a write with no slots. Each of its calls is a write too, perhaps of an earlier batch with the same key.
CREATE TABLE batch_rows (
    batch_id TEXT NOT NULL REFERENCES writes (id) ON DELETE CASCADE,
    number   INTEGER, -- from 1; none for a clean-up
    write_id TEXT NOT NULL
) STRICT;
CREATE INDEX rows_by_batch ON batch_rows (batch_id);
CREATE INDEX rows_by_write ON batch_rows (write_id);

ALTER TABLE writes ADD COLUMN takes_turns INTEGER NOT NULL DEFAULT 1;   -- whether its steps use up a nonce
ALTER TABLE writes ADD COLUMN is_repeatable INTEGER NOT NULL DEFAULT 0; -- whether it is no repeat once it is answered
ALTER TABLE steps ADD COLUMN fee TEXT; -- as it was paid, in whole tokens
