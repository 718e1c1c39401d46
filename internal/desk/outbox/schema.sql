-- Times are milliseconds since 1970. A row of kind 'start' stays for good: it
-- is the proof of which launcher and instance belong to its ticket.
CREATE TABLE bd_process_start_outbox (
    id                     {serial},
    kind                   {text} NOT NULL,
    workspace              {text} NOT NULL,
    ticket_id              {text} NOT NULL,
    business_key           {text} NOT NULL,
    process_definition_key {text} NOT NULL,
    tenant_id              {text} NOT NULL,
    message_name           {text} NOT NULL,
    status                 {text} NOT NULL,
    launcher_id            {text},
    process_instance_id    {text},
    attempts               BIGINT NOT NULL DEFAULT 0,
    refusals               BIGINT NOT NULL DEFAULT 0,
    -- While locked_by is set, this is the end of the lease.
    next_attempt_at        BIGINT NOT NULL,
    locked_by              {text},
    last_error             TEXT NOT NULL DEFAULT '',
    created_at             BIGINT NOT NULL,
    updated_at             BIGINT NOT NULL,
    variables              TEXT NOT NULL
);
CREATE UNIQUE INDEX potok_outbox_start ON bd_process_start_outbox (ticket_id) WHERE kind = 'start';
CREATE INDEX potok_outbox_ticket ON bd_process_start_outbox (ticket_id, id);
CREATE INDEX potok_outbox_due ON bd_process_start_outbox (workspace, next_attempt_at) WHERE status IN ('NEW', 'FAILED');
CREATE INDEX potok_outbox_open ON bd_process_start_outbox (workspace, id) WHERE status <> 'DONE';
CREATE INDEX potok_outbox_all ON bd_process_start_outbox (workspace, id);
CREATE INDEX potok_outbox_spent ON bd_process_start_outbox (updated_at) WHERE status = 'DONE' AND kind <> 'start';
