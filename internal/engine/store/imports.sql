-- Imports from another engine. The state is 'importing', 'held', 'released' or 'removing'.
CREATE TABLE potok_imports (
    key         {key},
    source      {text} NOT NULL UNIQUE, -- which installation, and which part of it
    fingerprint {text} NOT NULL,        -- of the source's content and the import's settings
    state       {text} NOT NULL,
    history     BOOLEAN NOT NULL        -- whether all finished instances have come
);

-- The ids that imported records had. root is 0 for what belongs to no tree. Several ids may lead
-- to one key, and replies use the one that is shown.
CREATE TABLE potok_old_ids (
    id     {text} PRIMARY KEY,
    key    BIGINT NOT NULL,
    root   BIGINT NOT NULL,
    import BIGINT NOT NULL,
    shown  BOOLEAN NOT NULL
) {clustered};
CREATE INDEX potok_old_ids_key ON potok_old_ids (key) WHERE shown;
CREATE INDEX potok_old_ids_root ON potok_old_ids (root);

-- A number below this one is an old id, and no key.
INSERT INTO potok_counters (name, value) VALUES ('old numbers', 0);
