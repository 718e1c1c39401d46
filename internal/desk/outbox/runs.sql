-- A ticket that is reopened or moved gets another instance. Each row belongs to one of those runs.
ALTER TABLE bd_process_start_outbox ADD COLUMN run BIGINT NOT NULL DEFAULT 0;
DROP INDEX potok_outbox_start;
CREATE UNIQUE INDEX potok_outbox_start ON bd_process_start_outbox (ticket_id, run) WHERE kind = 'start';
