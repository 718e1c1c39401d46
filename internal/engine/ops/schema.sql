-- Bulk operations. due is when a node may take the next batch, or 0 once none is left.
CREATE TABLE potok_operations (
    key        {serial},
    kind       {text} NOT NULL,
    state      {text} NOT NULL,
    tenants    {blob} NOT NULL, -- the CBOR of those that it touches
    created    BIGINT NOT NULL,
    created_by {text} NOT NULL,
    ended      BIGINT NOT NULL,
    total      BIGINT NOT NULL,
    done       BIGINT NOT NULL,
    skipped    BIGINT NOT NULL,
    failed     BIGINT NOT NULL,
    due        BIGINT NOT NULL,
    change     {blob} NOT NULL -- the CBOR of what to do
);
CREATE INDEX potok_operations_due ON potok_operations (due) WHERE due > 0;

-- What an operation has still to do. target is an instance or an incident.
CREATE TABLE potok_operation_targets (
    operation BIGINT NOT NULL,
    root      BIGINT NOT NULL,
    target    BIGINT NOT NULL,
    instance  BIGINT NOT NULL,
    PRIMARY KEY (operation, root, target)
) {clustered};

CREATE TABLE potok_operation_failures (
    operation BIGINT NOT NULL,
    target    BIGINT NOT NULL,
    instance  BIGINT NOT NULL,
    message   {text} NOT NULL,
    PRIMARY KEY (operation, target)
) {clustered};
