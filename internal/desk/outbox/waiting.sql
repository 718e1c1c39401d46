-- A message that its process does not wait for is WAITING, and in the end EXPIRED.
ALTER TABLE bd_process_start_outbox ADD COLUMN waited BIGINT NOT NULL DEFAULT 0; -- the milliseconds that count
ALTER TABLE bd_process_start_outbox ADD COLUMN receipt TEXT NOT NULL DEFAULT '';
DROP INDEX potok_outbox_due;
CREATE INDEX potok_outbox_due ON bd_process_start_outbox (workspace, next_attempt_at)
    WHERE status IN ('NEW', 'FAILED', 'WAITING');
CREATE INDEX potok_outbox_expired ON bd_process_start_outbox (updated_at) WHERE status = 'EXPIRED';
UPDATE bd_process_start_outbox SET status = 'EXPIRED', last_error = substr(last_error, 10)
    WHERE kind = 'message' AND status = 'DONE' AND last_error LIKE 'dropped: %' AND ticket_id NOT IN (
        SELECT ticket_id FROM bd_process_start_outbox WHERE kind = 'cancel');
