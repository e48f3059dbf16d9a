-- What format 3 adds to format 2.

ALTER TABLE steps ADD COLUMN unmined TEXT; -- set if a node refused it: 'displaced' once its nonce is used, else 'refused'

-- With these, a new write costs the same however many went before.
CREATE INDEX writes_by_time ON writes (network, max(asked_at, coalesce(signed_at, 0), coalesce(ended_at, 0)));
DROP INDEX spends_by_recipient;
CREATE INDEX spends_by_payment ON spends (recipient, amount);
DROP INDEX steps_not_final;
