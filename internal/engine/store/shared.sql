-- The JSON of large values, once for each tree. Its state, variables and history refer to them by digest.
CREATE TABLE potok_values (
    root   BIGINT NOT NULL,
    digest {text} NOT NULL,
    data   {blob} NOT NULL,
    PRIMARY KEY (root, digest)
);
-- A variable that has a digest has an empty value.
ALTER TABLE potok_variables ADD COLUMN digest {text} NOT NULL DEFAULT '';

-- How many signals have lately followed from one cause.
CREATE TABLE potok_causes (
    id      {text} PRIMARY KEY,
    signals BIGINT NOT NULL,
    echoes  BIGINT NOT NULL,
    bytes   BIGINT NOT NULL,
    expires BIGINT NOT NULL
) {clustered};
CREATE INDEX potok_causes_expires ON potok_causes (expires);

-- 'server' is the PostgreSQL server that keys were last taken on, and 'floor' the first key taken there.
INSERT INTO potok_counters (name, value) VALUES ('server', 0), ('floor', 0);
