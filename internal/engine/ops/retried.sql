-- The incidents that a retry has resolved, so that it can tell which of their steps failed again.
CREATE TABLE potok_operation_retries (
    operation BIGINT NOT NULL,
    incident  BIGINT NOT NULL,
    PRIMARY KEY (operation, incident)
) {clustered};
