ALTER TABLE potok_operations ADD COLUMN paused BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE potok_operations ADD COLUMN itemised BOOLEAN NOT NULL DEFAULT FALSE;

-- What became of each target of an itemised operation.
CREATE TABLE potok_operation_items (
    operation BIGINT NOT NULL,
    target    BIGINT NOT NULL,
    instance  BIGINT NOT NULL,
    root      BIGINT NOT NULL,
    tenant    {text} NOT NULL,
    state     {text} NOT NULL,
    tried     BIGINT NOT NULL,
    failure   TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (operation, target)
) {clustered};
CREATE INDEX potok_operation_items_instance ON potok_operation_items (instance);
