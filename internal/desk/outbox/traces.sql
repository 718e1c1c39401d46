-- The traceparent of the request that added a row, while tracing is on.
ALTER TABLE bd_process_start_outbox ADD COLUMN trace TEXT NOT NULL DEFAULT '';
